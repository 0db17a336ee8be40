#include "core/checkpoint/setfit.h"

#include <climits>

#include "core/arch/architecture.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/checkpoint/pooling.h"
#include "core/hub/pooling_file.h"
#include "core/text/json_object.h"

namespace noflip {
namespace {

using nlohmann::json;

// It is one command, since a terminal shows an error on one line. It takes both of SetFit's heads,
// and fails for one that gives a text several labels.
constexpr std::string_view kPickleRefusal =
    "its SetFit head is a pickle, and loading one can run code; if you trust the model, convert it "
    "with: "
    "python -c \"import sys, setfit, torch, safetensors.torch as st; "
    "m = setfit.SetFitModel.from_pretrained(sys.argv[1]); h = m.model_head; t = "
    "m.has_differentiable_head; "
    "assert not (t and h.multitarget); "
    "w, b = [x / (h.temperature + h.eps) for x in h.linear.parameters()] if t else "
    "map(torch.tensor, (h.coef_, h.intercept_)); "
    "m.labels = m.labels if t else [m.labels[c] if m.labels and type(c) is int else str(c) for c "
    "in h.classes_.tolist()]; "
    "m.save_pretrained(sys.argv[2]); "
    "st.save_file({'weight': w.float().contiguous(), 'bias': b.float()}, sys.argv[2] + "
    "'/model_head.safetensors')\" "
    "MODEL NEW_FOLDER";

absl::StatusOr<json> OptionalObject(const Files& files, const char* name) {
  const auto found = files.find(name);
  if (found == files.end()) return json::object();
  absl::StatusOr<json> object = ParseShallowObject(found->second.view());
  RETURN_IF_ERROR(About(name, object.status()));
  return object;
}

// Returns whether the encoder's modules end by scaling to unit length.
absl::StatusOr<bool> ModulesNormalize(const Files& files) {
  const auto found = files.find("modules.json");
  if (found == files.end()) return false;
  const absl::StatusOr<json> list =
      ParseShallowObject(absl::StrCat(R"({"modules": )", found->second.view(), "}"));
  RETURN_IF_ERROR(About("modules.json", list.status()));
  bool normalizes = false;
  for (const json& module : FieldOf(*list, "modules")) {
    const std::string type = FieldOf(module, "type").dump();
    normalizes |= type.ends_with(".Normalize\"");
    if (!type.starts_with("\"sentence_transformers.") ||
        !(type.ends_with(".Normalize\"") || type.ends_with(".Transformer\"") ||
          type.ends_with(".Pooling\""))) {
      return Refuse("modules.json: the module ", Printable(type), " is not supported");
    }
  }
  return normalizes;
}

// Logistic regression has one row for two labels, which is the second's logit beside a 0.
absl::StatusOr<StoredTensors> ReadHeadTensors(const Bytes& file, const Config& config) {
  ASSIGN_OR_RETURN(const StoredTensors stored, ParseSafetensors(file));
  Weights weights;
  for (const std::string part : {"weight", "bias"}) {
    auto found = stored.find(part);
    if (found == stored.end())
      found = stored.find("linear." + part);  // As in the head's state_dict().
    if (found == stored.end() || stored.size() != 2)
      return Refuse("it must hold a weight and a bias, and nothing else");
    ASSIGN_OR_RETURN(Tensor tensor, found->second.Load());
    if (!tensor.shape().empty() && tensor.rows() == 1) {
      std::vector<float> values(tensor.columns());
      values.insert(values.end(), tensor.values().begin(), tensor.values().end());
      Shape shape = tensor.shape();
      shape[0] = 2;
      tensor = Tensor(std::move(shape), std::move(values));
    }
    weights.emplace(absl::StrCat(config.architecture->classifier.out, ".", part),
                    std::move(tensor));
  }
  return ParseSafetensors(WriteSafetensors(weights));
}

absl::StatusOr<std::optional<int>> ReadMaxLength(const Files& files) {
  ASSIGN_OR_RETURN(const json encoder, OptionalObject(files, "sentence_bert_config.json"));
  ASSIGN_OR_RETURN(const json whole, OptionalObject(files, "config_sentence_transformers.json"));
  for (const char* key :
       {"do_lower_case", "processing_kwargs", "processor_kwargs", "tokenizer_args", "model_kwargs",
        "model_args", "config_kwargs", "config_args"}) {
    if (IsTruthy(FieldOf(encoder, key)))
      return Refuse("sentence_bert_config.json: ", key, " is not supported");
  }
  for (const char* key : {"default_prompt_name", "truncate_dim"}) {
    if (IsTruthy(FieldOf(whole, key)))
      return Refuse("config_sentence_transformers.json: ", key, " is not supported");
  }
  const json& limit = FieldOf(encoder, "max_seq_length");
  if (!limit.is_number_unsigned()) return std::nullopt;
  return static_cast<int>(std::min<uint64_t>(limit.get<uint64_t>(), INT_MAX));
}

}  // namespace

bool IsSetFitFolder(const Files& files) {
  return files.contains(kSetFitHeadFile) || files.contains(kSetFitPickle);
}

absl::StatusOr<SetFitHead> ReadSetFitHead(const Files& files, const Config& config) {
  // This comes first, because converting a folder drops some of the settings that it refuses.
  SetFitHead head;
  ASSIGN_OR_RETURN(head.max_length, ReadMaxLength(files));
  if (!files.contains(kSetFitHeadFile)) return Refuse(kPickleRefusal);
  ASSIGN_OR_RETURN(const json settings, OptionalObject(files, "config_setfit.json"));
  ASSIGN_OR_RETURN(const Pooling pooling, ReadPooling(files));
  if (pooling == Pooling::kStockHead)
    return Refuse(kPoolingFile, " must pool by the mean or by the first token");
  ASSIGN_OR_RETURN(const bool normalizes, ModulesNormalize(files));
  const bool mean = PoolsByMean(pooling);

  if (normalizes || IsTruthy(FieldOf(settings, "normalize_embeddings"))) {
    head.pooling = mean ? Pooling::kUnitMean : Pooling::kUnitFirstToken;
  } else {
    head.pooling = mean ? Pooling::kRawMean : Pooling::kRawFirstToken;
  }
  absl::StatusOr<StoredTensors> tensors = ReadHeadTensors(files.at(kSetFitHeadFile), config);
  RETURN_IF_ERROR(About(kSetFitHeadFile, tensors.status()));
  head.tensors = *std::move(tensors);
  for (const json& label : FieldOf(settings, "labels"))
    head.labels.push_back(label.is_string() ? label.get<std::string>() : label.dump());
  return head;
}

Files WriteSetFitHead(const LoadedCheckpoint& checkpoint) {
  const Pooling pooling = checkpoint.config().pooling;
  const auto module = [](int index, const char* path, const char* type) {
    return json{{"idx", index},
                {"name", absl::StrCat(index)},
                {"path", path},
                {"type", absl::StrCat("sentence_transformers.models.", type)}};
  };
  json modules = json::array({module(0, "", "Transformer"), module(1, "1_Pooling", "Pooling")});
  if (HasUnitLength(pooling)) modules.push_back(module(2, "2_Normalize", "Normalize"));
  const json pools = {{"word_embedding_dimension", checkpoint.config().Int(kHiddenSize)},
                      {"pooling_mode_mean_tokens", PoolsByMean(pooling)},
                      {"pooling_mode_cls_token", !PoolsByMean(pooling)}};
  const Weights& weights = checkpoint.weights();
  return {{kSetFitHeadFile, WriteSafetensors({{"weight", weights.at("head.out.weight")},
                                              {"bias", weights.at("head.out.bias")}})},
          {kPoolingFile, Bytes(pools.dump(2) + "\n")},
          {"modules.json", Bytes(modules.dump(2) + "\n")},
          {"config_setfit.json", Bytes(json{{"labels", checkpoint.labels()}}.dump(2) + "\n")}};
}

}  // namespace noflip
