#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

enum class Family { kBert, kRoberta, kXlmRoberta, kDistilBert };
enum class Activation { kGelu, kRelu, kTanh };

// The model_type of a Hugging Face config: "bert", "roberta", "xlm-roberta" or "distilbert".
std::string_view FamilyName(Family family);

// The shape of an encoder, and whatever else decides what it computes.
struct Config {
  Family family = Family::kBert;
  int vocabulary = 0;
  int positions = 0;
  int token_types = 0;  // DistilBERT has none.
  int layers = 0;
  int hidden = 0;
  int heads = 0;
  int intermediate = 0;
  int pad_id = 0;
  Activation activation = Activation::kGelu;
  double norm_epsilon = 0;
  double hidden_dropout = 0;
  double attention_dropout = 0;
  double head_dropout = 0;

  bool like_roberta() const { return family == Family::kRoberta || family == Family::kXlmRoberta; }
  int first_position() const { return like_roberta() ? pad_id + 1 : 0; }
  int max_tokens() const { return positions - first_position(); }
};

// Reads a config.json. Refuses an architecture that the encoder does not compute.
absl::StatusOr<Config> ParseConfig(std::string_view config_json);

// Refuses a config.json whose head does anything but choose one label for a text.
absl::Status CheckClassifierConfig(std::string_view config_json);

// The names in a config.json for a head of `count` rows; LABEL_0, LABEL_1, ... where it has none.
absl::StatusOr<std::vector<std::string>> ParseLabels(std::string_view config_json, int64_t count);

// The config.json of a classifier or, without labels, of a bare encoder.
std::string WriteConfig(const Config& config, const std::vector<std::string>& labels);

}  // namespace noflip
