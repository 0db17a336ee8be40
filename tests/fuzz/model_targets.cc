// The parsers of a checkpoint's files, and the tokenizers.

#include <algorithm>

#include "absl/log/check.h"
#include "core/checkpoint/folder.h"
#include "core/tensor/safetensors.h"
#include "core/text/normalizers.h"
#include "tests/checkpoint/tiny_checkpoint.h"
#include "tests/fuzz/targets.h"
#include "tests/text/tiny_tokenizers.h"

namespace noflip {
namespace {

constexpr std::string_view kText = "Ab  aB <mask> é!e\u0301 北ﬁ\xff";

bool Safetensors(std::string_view input) {
  const auto tensors = ParseSafetensors(Bytes(std::string(input)));
  if (!tensors.ok()) return false;
  for (const auto& [name, stored] : *tensors) {
    const absl::StatusOr<Tensor> tensor = stored.Load();
    if (!tensor.ok()) continue;
    AllFinite(tensor->values());  // Reads every value.
    const bool empty = std::ranges::count(tensor->shape(), 0) > 0;
    CHECK_EQ(std::ssize(tensor->values()), empty ? 0 : ElementsOf(tensor->shape()));
  }
  return true;
}

std::string SafetensorsSeed() {
  const std::string header = R"({"__metadata__": {"format": "pt"},
"f": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]},
"h": {"dtype": "F16", "shape": [], "data_offsets": [8, 10]},
"b": {"dtype": "BF16", "shape": [1], "data_offsets": [10, 12]}})";
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + "twelve bytes";
}

bool ConfigJson(std::string_view input) {
  CheckHeadConfig(input).IgnoreError();
  const auto labels = ParseLabels(input, 2);
  const absl::StatusOr<Config> config = ParseConfig(input);
  if (!config.ok() || !labels.ok()) return false;
  const std::string written = WriteConfig(*config, *labels);
  CHECK_EQ(WriteConfig(ParseConfig(written).value(), ParseLabels(written, 2).value()), written);
  return true;
}

void CheckEncoding(const Tokenizer& tokenizer, std::string_view text) {
  const Encoding encoding = tokenizer.EncodeWithOffsets(text, 200);
  CHECK(encoding.ids == tokenizer.Encode(text, 200).ids);
  CHECK_EQ(encoding.offsets.size(), encoding.ids.size());
  for (const int32_t id : encoding.ids) CHECK(0 <= id && id <= tokenizer.max_id());
  const int64_t length = std::ssize(DecodeUtf8(text));
  for (const auto [begin, end] : encoding.offsets) {
    CHECK(0 <= begin && begin <= end && end <= length);
  }
}

bool LoadAndEncode(const Files& files, std::string_view text) {
  const auto tokenizer = Tokenizer::Load(files);
  if (tokenizer.ok()) CheckEncoding(**tokenizer, text);
  return tokenizer.ok();
}

bool TokenizerJson(std::string_view input) {
  const auto [file, settings, text] = PartsOf<3>(input);
  return LoadAndEncode(
      {{"tokenizer.json", Bytes(file)}, {"tokenizer_config.json", Bytes(settings)}}, text);
}

bool VocabTxt(std::string_view input) {
  const auto [file, settings, specials, added, text] = PartsOf<5>(input);
  return LoadAndEncode({{"vocab.txt", Bytes(file)},
                        {"tokenizer_config.json", Bytes(settings)},
                        {"special_tokens_map.json", Bytes(specials)},
                        {"added_tokens.json", Bytes(added)}},
                       text);
}

bool Encode(std::string_view input) {
  static const auto tokenizers = [] {
    std::vector<std::shared_ptr<const Tokenizer>> all;
    for (const std::string& file : TinyTokenizerFiles()) {
      all.push_back(Tokenizer::Load({{"tokenizer.json", Bytes(file)}}).value());
    }
    return all;
  }();
  for (const auto& tokenizer : tokenizers) CheckEncoding(*tokenizer, input);
  return true;
}

bool PrecompiledTable(std::string_view input) {
  const auto [utf8, table] = PartsOf<2>(input);
  const absl::StatusOr<Normalizer> normalize = Precompiled(table);
  if (!normalize.ok()) return false;
  Text text = Text::FromUtf8(utf8);
  (*normalize)(text);
  CHECK_EQ(text.chars.size(), text.origins.size());
  CHECK(std::ranges::is_sorted(text.origins, {}, &Span::begin));
  return true;
}

bool Folder(std::string_view input) {
  const auto [config, index, vocabulary, shard] = PartsOf<4>(input);
  const Files files = {{"config.json", Bytes(config)},
                       {"model.safetensors.index.json", Bytes(index)},
                       {"vocab.txt", Bytes(vocabulary)},
                       {"a", Bytes(shard)}};
  bool accepted = true;
  for (const auto& checkpoint : {ReadTrained(files), ReadEncoder(files)}) {
    CHECK(checkpoint.ok() || absl::IsInvalidArgument(checkpoint.status())) << checkpoint.status();
    if (checkpoint.ok()) CHECK_OK(ReadStoredFolder(WriteFolder(**checkpoint).value()).status());
    accepted &= checkpoint.ok();
  }
  return accepted;
}

std::string FolderSeed() {
  const Config config = ParseConfig(R"({"model_type": "bert", "vocab_size": 7, "hidden_size": 2,
      "max_position_embeddings": 4, "type_vocab_size": 1, "num_hidden_layers": 1,
      "num_attention_heads": 1, "intermediate_size": 2})")
                            .value();
  const Files files = WriteFolder(*TinyCheckpoint({"a", "b"}, 0, config, "a")).value();
  return absl::StrCat(files.at("config.json").view(), kNextPart, R"({"weight_map": {"x": "a"}})",
                      kNextPart, files.at("vocab.txt").view(), kNextPart,
                      files.at("model.safetensors").view());
}

}  // namespace

std::vector<FuzzTarget> ModelTargets() {
  constexpr std::string_view kSettings = R"({"do_lower_case": false, "add_prefix_space": true,
"tokenizer_class": "BertTokenizerFast", "added_tokens_decoder": {"6": {"content": "aB"}}})";
  std::vector<std::string> tokenizers = TinyTokenizerFiles();
  for (std::string& seed : tokenizers)
    absl::StrAppend(&seed, kNextPart, kSettings, kNextPart, kText);
  return {
      {"safetensors", Safetensors, {SafetensorsSeed()}},
      {"config_json",
       ConfigJson,
       {WriteConfig(TinyConfig(), {"a", "b"}), R"({"model_type": "distilbert", "dim": 24})",
        R"({"model_type": "roberta", "pad_token_id": 1, "id2label": {"0": 3, "1": "b"}})"}},
      {"tokenizer_json", TokenizerJson, tokenizers},
      {"vocab_txt",
       VocabTxt,
       {absl::StrCat("[UNK]\r\n<s>\n[SEP]\nA\n##b\n", kNextPart, kSettings, kNextPart,
                     R"({"cls_token": {"content": "<s>", "lstrip": true}})", kNextPart,
                     R"({"<mask>": 5})", kNextPart, kText)}},
      {"encode", Encode, {std::string(kText), "İ한\u1112\u1161 👨\u200d👩 a\u0323\u0301\r\n"}},
      {"precompiled", PrecompiledTable, {absl::StrCat(kText, kNextPart, TinyReplacementTable())}},
      {"folder", Folder, {FolderSeed()}}};
}

}  // namespace noflip
