#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

enum class Family { kBert, kRoberta, kXlmRoberta, kDistilBert };
enum class Activation { kGelu, kRelu, kTanh };

// A selector is a classifier on the mean of a text's states. It is never stored.
enum class TaskKind { kClassify, kParse, kSelect };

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
  TaskKind task = TaskKind::kClassify;
  // Only a parser has a decoder.
  int decoder_hidden = 0;
  int decoder_heads = 0;
  int decoder_intermediate = 0;

  bool like_roberta() const { return family == Family::kRoberta || family == Family::kXlmRoberta; }
  int first_position() const { return like_roberta() ? pad_id + 1 : 0; }
  int max_tokens() const { return positions - first_position(); }
};

// The same encoder, with the usual head for `task`.
Config ForTask(Config config, TaskKind task);

// Reads a config.json. Refuses an architecture that the encoder does not compute.
absl::StatusOr<Config> ParseConfig(std::string_view config_json);

// Refuses a config.json whose head neither chooses one label for a text nor is noflip's parser.
absl::Status CheckHeadConfig(std::string_view config_json);

// Whether a class in `architectures` is transformers' own classifier, or noflip's parser.
bool IsStockClassifier(std::string_view class_name);

// The tokenizer_class that a config.json names, or "".
std::string TokenizerClassIn(std::string_view config_json);

// Whether a config.json gives several rows of the head one name on purpose.
bool HasMergedLabels(std::string_view config_json);

// The names in a config.json for a head of `count` rows; LABEL_0, LABEL_1, ... where it has none.
absl::StatusOr<std::vector<std::string>> ParseLabels(std::string_view config_json, int64_t count);

// The config.json of a network with these labels for its head's rows. Without any, a bare
// encoder's.
std::string WriteConfig(const Config& config, const std::vector<std::string>& labels);

}  // namespace noflip
