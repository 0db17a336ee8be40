#include "core/text/tokenizer_settings.h"

#include <algorithm>
#include <string>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/text/json_object.h"

namespace noflip {
namespace {

using nlohmann::json;

constexpr const char* kExtraTokensKey = "extra_special_tokens";
constexpr const char* kAdditionalTokensKey = "additional_special_tokens";

// Python writes Infinity and NaN, which are not JSON. As a setting, either means "none".
std::string WithoutNonFiniteNumbers(std::string_view text) {
  std::string clean;
  bool in_string = false;
  while (!text.empty()) {
    size_t taken = in_string && text.front() == '\\' ? std::min<size_t>(2, text.size()) : 1;
    std::string_view piece = text.substr(0, taken);
    if (text.front() == '"') in_string = !in_string;
    for (const std::string_view word : {"Infinity", "-Infinity", "NaN"}) {
      if (in_string || !text.starts_with(word)) continue;
      taken = word.size();
      piece = "null";
    }
    clean += piece;
    text.remove_prefix(taken);
  }
  return clean;
}

// Returns an empty object if there is no such file.
absl::StatusOr<json> ParseSettingsFile(const Files& files, std::string_view name) {
  const auto file = files.find(name);
  if (file == files.end()) return json::object();
  absl::StatusOr<json> settings = ParseShallowObject(WithoutNonFiniteNumbers(file->second.view()));
  RETURN_IF_ERROR(About(name, settings.status()));
  return settings;
}

absl::Status CheckSelfContained(const json& values) {
  const json& auto_map = FieldOf(values, "auto_map");
  if (IsTruthy(auto_map.is_object() ? FieldOf(auto_map, "AutoTokenizer") : auto_map)) {
    return Refuse("auto_map names a tokenizer in the model's own code, which is never run; if a",
                  " class of transformers gives the same tokens, remove auto_map");
  }
  for (const char* key : {"fast_tokenizer_files", "gguf_file", "init_inputs", "vocab", "merges",
                          "post_processor", "tokenizer_truncation", "_json_truncation",
                          "_spm_precompiled_charsmap", "fix_mistral_regex"}) {
    if (!IsTruthy(FieldOf(values, key))) continue;
    return Refuse(key, " is not supported, because it replaces a part of the tokenizer; put that",
                  " part into tokenizer.json, and remove the setting");
  }
  return absl::OkStatus();
}

absl::Status CheckSettingTypes(const json& values) {
  const auto check = [&](const char* key, std::string_view wanted, const auto& holds) {
    const json& value = FieldOf(values, key);
    if (value.is_null() || holds(value)) return absl::OkStatus();
    return Refuse(key, " must be ", wanted, ", not ", Quoted(value.dump()));
  };
  for (const char* key : {"do_lower_case", "strip_accents", "tokenize_chinese_chars",
                          "add_prefix_space", "trim_offsets", "split_special_tokens"}) {
    RETURN_IF_ERROR(check(key, "true or false", [](const json& v) { return v.is_boolean(); }));
  }
  for (const char* key : {"model_max_length", "max_len"}) {
    RETURN_IF_ERROR(check(key, "a positive number",
                          [](const json& v) { return v.is_number() && v.get<double>() >= 1; }));
  }
  for (const char* key : {"tokenizer_class", "word_tokenizer_type"}) {
    RETURN_IF_ERROR(check(key, "a name", [](const json& v) { return v.is_string(); }));
  }
  return check("truncation_side", "left or right",
               [](const json& v) { return v == "left" || v == "right"; });
}

// If `key` holds a map from roles to tokens, moves those into `own_roles`.
void TakeOwnRoles(const char* key, TokenizerSettings& settings) {
  if (!FieldOf(settings.values, key).is_object()) return;
  settings.own_roles.update(settings.values[key]);
  settings.values.erase(key);
}

void ApplySpecialTokensMap(json map, TokenizerSettings& settings) {
  map.erase("tokenizer_class");  // The class is chosen before this file is read.
  for (const auto& [key, value] : map.items()) {
    json& setting = settings.values[key];
    if (key == kExtraTokensKey && value.is_array() && setting.is_array()) {
      setting.insert(setting.end(), value.begin(), value.end());
    } else {
      setting = value;
      if (key != kExtraTokensKey && setting.is_object()) setting["special"] = true;
    }
  }
  TakeOwnRoles(kExtraTokensKey, settings);
}

}  // namespace

absl::StatusOr<TokenizerSettings> ReadTokenizerSettings(const Files& files) {
  TokenizerSettings settings;
  json& values = settings.values;
  ASSIGN_OR_RETURN(values, ParseSettingsFile(files, "tokenizer_config.json"));
  if (values.contains(kAdditionalTokensKey) && !IsTruthy(FieldOf(values, kExtraTokensKey))) {
    values[kExtraTokensKey] = FieldOf(values, kAdditionalTokensKey);
    values.erase(kAdditionalTokensKey);
  }
  TakeOwnRoles("model_specific_special_tokens", settings);
  TakeOwnRoles(kExtraTokensKey, settings);
  // The two older files count only where tokenizer_config.json does not list the added tokens.
  if (!values.contains("added_tokens_decoder")) {
    ASSIGN_OR_RETURN(json map, ParseSettingsFile(files, "special_tokens_map.json"));
    ApplySpecialTokensMap(std::move(map), settings);
    ASSIGN_OR_RETURN(settings.added_ids, ParseSettingsFile(files, "added_tokens.json"));
  }
  for (const auto& [key, value] : values.items()) {
    const bool is_token = value.is_string() || value.contains("content");
    if (is_token && key.ends_with("_token") && std::ranges::count(kTokenRoles, key) == 0) {
      settings.own_roles.emplace(key, value);
    }
  }
  const json& extra =
      FieldOf(values, values.contains(kExtraTokensKey) ? kExtraTokensKey : kAdditionalTokensKey);
  if (extra.is_array()) settings.extra_tokens = extra;
  RETURN_IF_ERROR(About("tokenizer_config.json", CheckSelfContained(values)));
  RETURN_IF_ERROR(About("tokenizer_config.json", CheckSettingTypes(values)));
  return settings;
}

}  // namespace noflip
