#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/tasks/task.h"

namespace noflip {

// Reads a config.json. Refuses an architecture that the encoder does not compute.
absl::StatusOr<Config> ParseConfig(std::string_view config_json);

// Refuses a config.json whose head is that of no task.
absl::Status CheckHeadConfig(std::string_view config_json);

// Whether a class in `architectures` is transformers' own classifier, or noflip's parser.
bool IsStockClassifier(std::string_view class_name);

// The tokenizer_class that a config.json names, or "".
std::string TokenizerClassIn(std::string_view config_json);

// Whether a config.json gives several rows of the head one name on purpose.
bool HasMergedLabels(std::string_view config_json);

// The names in a config.json for a head of `count` rows; LABEL_0, LABEL_1, ... where it has none.
absl::StatusOr<std::vector<std::string>> ParseLabels(std::string_view config_json, int64_t count);

// A setting's value, for a message.
std::string SettingText(const EncoderConfig& config, const Setting& setting);

// The config.json of a checkpoint with these labels for its head's rows. Without any, a bare
// encoder's.
std::string WriteConfig(const Config& config, const std::vector<std::string>& labels);

}  // namespace noflip
