#include "core/checkpoint/foreign_config.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/status.h"
#include "core/checkpoint/config_json.h"
#include "core/text/json_object.h"

namespace noflip {
namespace {

using nlohmann::json;

struct UnsupportedKey {
  const char* key;
  std::string_view advice;
};

constexpr UnsupportedKey kUnsupportedKeys[] = {
    {"is_causal", "use an encoder, whose tokens attend in both directions"},
    {"quantization_config", "save the weights in fp32, fp16 or bf16"},
    {"per_layer_config", "use a model whose layers are all alike"},
    {"configuration_files", "save the config that it chooses as config.json"},
    {"transformers_weights", "save the model again, so that its weights are model.safetensors"}};

absl::Status CheckEncoderKeys(const json& file) {
  for (const auto& [name, code] : FieldOf(file, "auto_map").items()) {
    if (name == "AutoModelForSequenceClassification") continue;  // A base loses its head anyway.
    return Refuse("auto_map takes ", Quoted(name), " from the model's own code, which is never",
                  " run; if transformers' own class computes the same, remove auto_map");
  }
  for (const auto& [key, advice] : kUnsupportedKeys) {
    if (IsTruthy(FieldOf(file, key))) return Refuse(key, " is not supported; ", advice);
  }
  return absl::OkStatus();
}

// Whether a key or a value speaks of several labels for a text, however it is spelled.
bool MentionsMultiLabel(std::string_view text) {
  std::string letters = absl::AsciiStrToLower(text);
  std::erase_if(letters, [](char c) { return !absl::ascii_isalpha(c); });
  for (const char* word :
       {"multilabel", "sigmoid", "bcewithlogits", "bceloss", "binarycrossentropy"}) {
    if (absl::StrContains(letters, word)) return true;
  }
  return letters == "bce";
}

// The first setting at any depth that shows a multi-label head. Training scripts have no common
// key for it: function_to_apply, finetuning_task, multi_label and loss all occur.
std::optional<std::string> FindMultiLabelSign(const std::string& key, const json& value) {
  // Names of labels and of other models say nothing about this head.
  if (key == "id2label" || key == "label2id" || key.ends_with("name_or_path")) return std::nullopt;
  if (value.is_structured()) {
    for (const auto& [inner_key, inner] : value.items()) {
      if (auto sign = FindMultiLabelSign(value.is_array() ? key : inner_key, inner)) return sign;
    }
    return std::nullopt;
  }
  const bool shows = value.is_string() ? MentionsMultiLabel(value.get_ref<const std::string&>())
                                       : IsTruthy(value) && MentionsMultiLabel(key);
  if (!shows) return std::nullopt;
  return absl::StrCat(Printable(key), " is ",
                      value.is_string() ? Quoted(value.get<std::string>()) : value.dump());
}

// transformers has no key for thresholds, so each script that saves some reads them in its own way.
absl::Status CheckNoThresholds(const json& file) {
  for (const auto& [key, value] : file.items()) {
    if (!absl::StrContainsIgnoreCase(key, "threshold") || value.is_null() || value == 0.5) continue;
    return Refuse(Printable(key), " is not supported: a label is given above a probability of 0.5;",
                  " subtract each threshold's logit from the head's bias, and remove the key");
  }
  return absl::OkStatus();
}

absl::Status CheckProblemType(const json& file) {
  const json& problem = FieldOf(file, "problem_type");
  if (problem == "multi_label_classification") return CheckNoThresholds(file);
  // CheckHeadConfig refuses a regression.
  if (problem == "single_label_classification" || problem == "regression") return absl::OkStatus();
  if (const std::optional<std::string> sign = FindMultiLabelSign("", file)) {
    return Refuse(*sign, ", so it seems to have a multi-label head; set problem_type to",
                  " multi_label_classification if it has, or else to single_label_classification");
  }
  if (problem.is_null()) return absl::OkStatus();
  return Refuse("the problem_type ", Printable(problem.dump()), " is not supported; if the model",
                " gives each text one label, set it to single_label_classification");
}

absl::Status CheckHeadClass(const json& file) {
  for (const char* key : {"auto_map", "custom_pipelines"}) {
    if (!IsTruthy(FieldOf(file, key))) continue;
    return WithReason(
        Refuse(key, " takes the answers from the model's own code, which is never run"),
        reasons::kCustomHead);
  }
  for (const json& name : FieldOf(file, "architectures")) {
    if (name.is_string() && IsStockClassifier(name.get_ref<const std::string&>())) continue;
    return WithReason(
        Refuse("architectures names ", Printable(name.dump()), ", which is not a class of",
               " transformers for this family and may have another head; if it computes the",
               " same as transformers' own classifier, name that class"),
        reasons::kCustomHead);
  }
  return absl::OkStatus();
}

absl::Status CheckConfigFile(std::string_view config_json, absl::Status (*check)(const json&)) {
  const absl::StatusOr<json> file = ParseShallowObject(config_json);
  return About("config.json", file.ok() ? check(*file) : file.status());
}

}  // namespace

absl::Status CheckStockEncoder(std::string_view config_json) {
  return CheckConfigFile(config_json, CheckEncoderKeys);
}

absl::Status CheckStockHead(std::string_view config_json) {
  RETURN_IF_ERROR(CheckConfigFile(config_json, CheckProblemType));
  RETURN_IF_ERROR(CheckHeadConfig(config_json));
  return CheckConfigFile(config_json, CheckHeadClass);
}

}  // namespace noflip
