#include "core/hub/adapter.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/status.h"
#include "core/hub/tokenizer_files.h"

namespace noflip {

bool NeedsBase(const Files& files) {
  return files.contains(kAdapterConfigFile) && !files.contains("model.safetensors") &&
         !files.contains("model.safetensors.index.json");
}

absl::StatusOr<std::string> BaseOf(const Files& adapter) {
  const auto config = nlohmann::json::parse(adapter.at(kAdapterConfigFile).view(), nullptr,
                                            /*allow_exceptions=*/false);
  const auto text = [&](const char* key) {
    const auto found = config.find(key);
    return found != config.end() && found->is_string() ? found->get<std::string>() : "";
  };
  const std::string base = text("base_model_name_or_path");
  if (base.empty()) {
    return Refuse(
        "adapter_config.json has no base_model_name_or_path; add that, or copy the base model's "
        "files into the adapter's folder");
  }
  return text("revision").empty() ? base : base + "@" + text("revision");
}

absl::StatusOr<Files> WithBase(Files adapter, Files base) {
  if (base.contains(kAdapterConfigFile))
    return Refuse(
        "the adapter's base is an adapter too; merge that one with PEFT's merge_and_unload()");
  if (std::ranges::any_of(kVocabularyFiles,
                          [&](const char* name) { return adapter.contains(name); })) {
    for (const char* name : kVocabularyFiles) base.erase(name);
    for (const char* name : kTokenizerSettingFiles) base.erase(name);
  }
  adapter.merge(base);
  return adapter;
}

}  // namespace noflip
