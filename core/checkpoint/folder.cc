#include "core/checkpoint/folder.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/arch/architecture.h"
#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/status.h"
#include "core/checkpoint/config_json.h"
#include "core/checkpoint/foreign_config.h"
#include "core/checkpoint/foreign_tensors.h"
#include "core/checkpoint/lora.h"
#include "core/checkpoint/pooling.h"
#include "core/checkpoint/setfit.h"
#include "core/hub/adapter.h"
#include "core/text/resolve.h"

namespace noflip {
namespace {

enum class Purpose { kEncoder, kTrained, kExported, kStored };

bool IsForeign(Purpose purpose) {
  return purpose == Purpose::kEncoder || purpose == Purpose::kTrained;
}

constexpr std::array<std::string_view, 8> kTokenizerFiles = {"tokenizer.json",
                                                             "tokenizer_config.json",
                                                             "special_tokens_map.json",
                                                             "added_tokens.json",
                                                             "vocab.txt",
                                                             "vocab.json",
                                                             "merges.txt",
                                                             "sentencepiece.bpe.model"};

absl::Status CheckNoPointers(const Files& files) {
  for (const auto& [name, bytes] : files) {
    const bool needed =
        name.ends_with(".safetensors") || name.ends_with(".json") || name.ends_with(".txt");
    if (needed && bytes.view().starts_with("version https://git-lfs")) {
      return Refuse(Printable(name),
                    " is a Git LFS pointer, not the file itself; run `git lfs pull`",
                    " in its folder");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> LoadTensor(const StoredTensor& stored, const TensorSpec& spec,
                                  Purpose purpose) {
  Shape stacked = spec.shape;
  stacked[0] *= spec.parts;
  if (stored.shape != stacked) {
    return Refuse("its shape is [", absl::StrJoin(stored.shape, ", "),
                  "], but config.json implies [", absl::StrJoin(stacked, ", "),
                  "]; use files from one model");
  }
  const size_t part_bytes = stored.data.size() / spec.parts;
  const StoredTensor part = {stored.type, spec.shape,
                             stored.data.substr(spec.part * part_bytes, part_bytes), stored.file};
  ASSIGN_OR_RETURN(Tensor tensor, part.Load());
  if (purpose != Purpose::kStored && !AllFinite(tensor.values())) {
    return Refuse("it holds NaN or infinite weights; use a checkpoint from before they appeared");
  }
  return tensor;
}

// The rows of `top`, and then those of `bottom`.
Tensor Stacked(const Tensor& top, const Tensor& bottom) {
  std::vector<float> values(top.values().begin(), top.values().end());
  values.insert(values.end(), bottom.values().begin(), bottom.values().end());
  Shape shape = top.shape();
  shape[0] += bottom.rows();
  return {std::move(shape), std::move(values)};
}

absl::StatusOr<Weights> LoadWeights(const StoredTensors& stored, const Config& config,
                                    int64_t labels, Purpose purpose) {
  Weights weights;
  for (const TensorSpec& spec : LayoutOf(config, labels)) {
    const StoredTensor* found = FindTensor(stored, spec, config);
    if (labels == 0 && spec.in_head) {
      // Of a head, only BERT's pooler and ModernBERT's hidden layer are pretrained.
      const bool pretrained = spec.file_name.starts_with(config.architecture->tensor_prefix) ||
                              (!config.architecture->classifier.norm.empty() && !spec.by_label);
      if (found == nullptr || !pretrained) continue;
    }
    if (found == nullptr && spec.in_head) {
      return WithReason(Refuse("the weights lack ", spec.file_name,
                               ", so the pooler or head that they were trained with is missing"),
                        reasons::kIncompleteHead);
    }
    if (found == nullptr) {
      return Refuse("the weights lack the tensor ", spec.file_name, ", which config.json implies;",
                    " use files from one model");
    }
    absl::StatusOr<Tensor> tensor = LoadTensor(*found, spec, purpose);
    RETURN_IF_ERROR(About("tensor " + spec.file_name, tensor.status()));
    weights.emplace(spec.name, *std::move(tensor));
  }
  return weights;
}

absl::StatusOr<std::vector<std::string>> ReadLabels(std::string_view config_json,
                                                    const Config& config,
                                                    const StoredTensors& stored, Purpose purpose,
                                                    std::vector<std::string> names) {
  const Layout layout = LayoutOf(config, 0);
  const StoredTensor* head =
      FindTensor(stored, *std::ranges::find(layout, true, &TensorSpec::by_label), config);
  if (purpose == Purpose::kEncoder || (purpose == Purpose::kStored && head == nullptr)) {
    return std::vector<std::string>();
  }
  if (head == nullptr || head->shape.empty() || head->shape[0] > std::ssize(head->data)) {
    return WithReason(Refuse("not a sequence classifier: the weights have no classification head"),
                      reasons::kNoHead);
  }
  const int64_t rows = head->shape[0];
  if (rows < 2) {
    return Refuse("a regression head, with one output, is not supported; use a classifier that",
                  " gives each text one label");
  }
  const bool merged = names.empty() && HasMergedLabels(config_json);
  if (names.empty()) {
    ASSIGN_OR_RETURN(names, ParseLabels(config_json, rows));
  }
  if (std::ssize(names) != rows) {
    return Refuse("the head has ", rows, " rows, but ", Counted(names.size(), "label name"),
                  " came with it; give one for each row, in order");
  }
  RETURN_IF_ERROR(CheckLabels(merged ? Distinct(names) : names, *config.task));
  return names;
}

absl::StatusOr<std::shared_ptr<const Tokenizer>> ReadTokenizer(const Files& files,
                                                               const Config& config) {
  ASSIGN_OR_RETURN(auto tokenizer, Tokenizer::Load(files));
  if (tokenizer->max_id() >= config.Int(kVocabularySize)) {
    return Refuse("the tokenizer gives ids up to ", tokenizer->max_id(),
                  ", beyond the embedding table of ", config.Int(kVocabularySize),
                  " rows; use the tokenizer that the model was trained with");
  }
  const int64_t special = std::ssize(tokenizer->Encode("", MaxTokens(config)).ids);
  if (special == 0 || special >= MaxTokens(config)) {
    return Refuse("the tokenizer adds ", special, " special tokens to a text, and the model needs",
                  " from 1 to ", MaxTokens(config) - 1, "; use the one that it was trained with");
  }
  if (special >= tokenizer->max_length()) {
    return Refuse("tokenizer_config.json: a model_max_length of ", tokenizer->max_length(),
                  " leaves no room for a text; raise it");
  }
  return tokenizer;
}

absl::StatusOr<Files> TokenizerFilesOf(const Files& files, std::string_view config_json,
                                       const Config& config, Purpose purpose,
                                       std::optional<int> max_length) {
  if (IsForeign(purpose)) {
    const std::string named = TokenizerClassIn(config_json);
    return ResolveTokenizerFiles(
        files, {.tokenizer_class =
                    named.empty() ? std::string(config.architecture->tokenizer_class) : named,
                .vocabulary = config.Int(kVocabularySize),
                .max_tokens = MaxTokens(config),
                .max_length = max_length,
                .is_base = purpose == Purpose::kEncoder});
  }
  Files tokenizer_files;
  for (const std::string_view name : kTokenizerFiles) {
    if (const auto file = files.find(name); file != files.end()) tokenizer_files.insert(*file);
  }
  return tokenizer_files;
}

// A list of lines has no end to check. A table may be padded with rows that no token uses.
absl::Status CheckWholeVocabulary(const Files& files, const Tokenizer& tokenizer,
                                  const Config& config) {
  if (files.contains("tokenizer.json")) return absl::OkStatus();
  const int padding = files.at("vocab.txt").view().ends_with('\n') ? 127 : 0;
  if (tokenizer.max_id() + 1 + padding >= config.Int(kVocabularySize)) return absl::OkStatus();
  return Refuse("vocab.txt seems truncated: it has ", tokenizer.max_id() + 1, " of the model's ",
                config.Int(kVocabularySize),
                " tokens; copy or fetch it again or, if it is whole, write a",
                " tokenizer.json with save_pretrained");
}

absl::StatusOr<CheckpointPtr> Read(const Files& files, Purpose purpose,
                                   const std::vector<std::string>& label_names) {
  RETURN_IF_ERROR(CheckNoPointers(files));
  if (IsForeign(purpose) && files.contains(kAdapterConfigFile)) {
    ASSIGN_OR_RETURN(const Files merged, MergeAdapter(files));
    return Read(merged, purpose, label_names);
  }
  const auto config_file = files.find("config.json");
  if (config_file == files.end()) {
    return Refuse("the folder has no config.json; give one that save_pretrained wrote");
  }
  const std::string_view config_json = config_file->second.view();
  ASSIGN_OR_RETURN(Config config, ParseConfig(config_json));
  const bool is_base = purpose == Purpose::kEncoder;
  if (is_base) config = ForTask(config, *Tasks().front());
  if (IsForeign(purpose)) RETURN_IF_ERROR(CheckStockEncoder(config_json));
  SetFitHead setfit;
  if (!is_base && IsSetFitFolder(files)) {
    ASSIGN_OR_RETURN(setfit, ReadSetFitHead(files, config));
    config.pooling = setfit.pooling;
  } else if (purpose == Purpose::kTrained) {
    RETURN_IF_ERROR(CheckStockHead(config_json));
  } else if (purpose == Purpose::kExported) {
    RETURN_IF_ERROR(CheckHeadConfig(config_json));
  }
  ASSIGN_OR_RETURN(StoredTensors stored, ParseWeightFiles(files));
  stored.merge(setfit.tensors);
  if (IsForeign(purpose)) RETURN_IF_ERROR(CheckSavedWhole(stored, config));
  // Only config.json can give several rows of a head one name.
  if (!label_names.empty() || HasMergedLabels(config_json)) setfit.labels = label_names;
  ASSIGN_OR_RETURN(auto labels, ReadLabels(config_json, config, stored, purpose, setfit.labels));
  ASSIGN_OR_RETURN(Weights weights, LoadWeights(stored, config, std::ssize(labels), purpose));
  if (IsForeign(purpose)) RETURN_IF_ERROR(CheckUnusedTensors(stored, config, is_base));
  ASSIGN_OR_RETURN(Files tokenizer_files,
                   TokenizerFilesOf(files, config_json, config, purpose, setfit.max_length));
  ASSIGN_OR_RETURN(auto tokenizer, ReadTokenizer(tokenizer_files, config));
  if (IsForeign(purpose)) RETURN_IF_ERROR(CheckWholeVocabulary(files, *tokenizer, config));
  return WithoutPoolingLayer(std::make_shared<const LoadedCheckpoint>(
      config, std::move(tokenizer), std::move(tokenizer_files), std::move(labels),
      std::move(weights)));
}

}  // namespace

absl::Status CheckArchitecture(std::string_view config_json) {
  return CatchExceptions([&] {
    RETURN_IF_ERROR(ParseConfig(config_json).status());
    return CheckStockEncoder(config_json);
  });
}

absl::StatusOr<CheckpointPtr> ReadEncoder(const Files& files) {
  // The last layer of an exported pooled head is no part of its encoder.
  if (const auto trained = ReadTrained(files);
      trained.ok() && (*trained)->config().pooling != Pooling::kStockHead &&
      !IsSetFitFolder(files)) {
    return (*trained)->EncoderFor((*trained)->task(), (*trained)->config().pooling);
  }
  return CatchExceptions([&] { return Read(files, Purpose::kEncoder, {}); });
}

absl::StatusOr<CheckpointPtr> ReadTrained(const Files& files,
                                          const std::vector<std::string>& label_names) {
  return CatchExceptions([&] { return Read(files, Purpose::kTrained, label_names); });
}

absl::StatusOr<CheckpointPtr> ReadExported(const Files& files) {
  return CatchExceptions([&] { return Read(files, Purpose::kExported, {}); });
}

absl::StatusOr<CheckpointPtr> ReadStoredFolder(const Files& files) {
  return CatchExceptions([&] { return Read(files, Purpose::kStored, {}); });
}

absl::StatusOr<Files> WriteFolder(const LoadedCheckpoint& checkpoint) {
  return CatchExceptions([&]() -> absl::StatusOr<Files> {
    const Pooling pooling = checkpoint.config().pooling;
    if (pooling != Pooling::kStockHead && !IsSetFitHead(pooling))
      return WriteFolder(*WithPoolingLayer(checkpoint));
    Weights renamed;
    for (const TensorSpec& spec : LayoutOf(checkpoint.config(), std::ssize(checkpoint.labels()))) {
      const auto found = checkpoint.weights().find(spec.name);
      if (found == checkpoint.weights().end() || (spec.in_head && IsSetFitHead(pooling))) continue;
      const auto [place, first] = renamed.emplace(spec.file_name, found->second);
      if (!first) place->second = Stacked(place->second, found->second);
    }
    Files files = checkpoint.tokenizer_files();
    files["config.json"] = Bytes(WriteConfig(checkpoint.config(), checkpoint.labels()));
    if (IsSetFitHead(pooling)) files.merge(WriteSetFitHead(checkpoint));
    files["model.safetensors"] = WriteSafetensors(renamed);
    return files;
  });
}

}  // namespace noflip
