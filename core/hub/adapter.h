#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"

// A PEFT adapter's folder has these two files, and may lack all of the model that it adapts.
namespace noflip {

inline constexpr const char* kAdapterConfigFile = "adapter_config.json";
inline constexpr const char* kAdapterWeightsFile = "adapter_model.safetensors";

// Whether `files` are an adapter without the weights of its base.
bool NeedsBase(const Files& files);

// The folder or hub name that an adapter gives for its base, with any "@revision".
absl::StatusOr<std::string> BaseOf(const Files& adapter);

// The adapter's files with those of its base. Its own config and tokenizer win, if it has any.
absl::StatusOr<Files> WithBase(Files adapter, Files base);

}  // namespace noflip
