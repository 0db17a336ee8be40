#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/arch/config.h"
#include "core/backend/graph.h"
#include "core/tensor/weight_reader.h"
#include "core/text/encoding.h"

namespace noflip {

// Which states of the last layer a head reads. An encoder need not compute the others.
enum class Tokens { kAll, kFirstOfEachText };

// A family of encoders, as transformers defines it. Each has a file in this folder, and a line in
// the table in architecture.cc. No other code depends on which one a model has.
struct Architecture {
  // How transformers' sequence classifier for this family goes from a text's state to logits.
  struct ClassifierHead {
    std::string_view dense;  // The names of its two linear layers in a file.
    std::string_view out;
    Activation activation = Activation::kTanh;
    bool drops_input = false;
    const Setting* activation_choice =
        nullptr;  // Among kActivationNames, in place of `activation`.
    // ModernBERT's has a layer norm after `dense`. Both are pretrained, and its head for tokens has
    // them too. Its config says whether they have biases, and whether the head takes the mean.
    std::string_view norm;
    const Setting* dense_bias = nullptr;
    const Setting* norm_bias = nullptr;
    const Setting* takes_mean = nullptr;
  };

  std::string_view model_type;       // As in config.json.
  std::string_view class_prefix;     // "Bert" for BertModel and BertForSequenceClassification.
  std::string_view tokenizer_class;  // For a folder that names none.
  std::string_view tensor_prefix;    // What the names of the encoder's tensors start with,
  std::string_view layer_prefix;     // and what comes between that and a layer's number.
  std::string_view activation_key = "hidden_act";
  std::vector<Setting> settings;
  // Positions count from after the padding id, and a padding token in a text is not counted.
  bool positions_follow_padding = false;
  std::vector<std::string_view> unused_tensors;  // Prefixes of tensors that no answer depends on.
  ClassifierHead classifier;

  // The encoder's tensors, with the table of words first.
  Layout (*layout)(const EncoderConfig& config);
  // Adds the encoder to `graph`, and returns the last layer's states of the `wanted` tokens.
  Graph::Id (*encode)(const EncoderConfig& config, Tokens wanted, Graph& graph);
  // If it is set, the row of a table of relative positions for a query's place minus a key's.
  int64_t (*distance_row)(const EncoderConfig& config, int64_t distance) = nullptr;
  bool layers_share_bias =
      false;  // No layer's own weights can take that bias out of its attention.
  // If it is set, it sees a config.json before the settings are read. It rewrites other spellings
  // of them, and refuses what the encoder does not compute.
  absl::Status (*prepare_config)(nlohmann::json& file) = nullptr;
};

std::span<const Architecture> Architectures();

// The position of a text's first token, and the number of tokens that there are positions for.
int FirstPosition(const EncoderConfig& config);
inline int MaxTokens(const EncoderConfig& config) {
  return config.Int(kPositions) - FirstPosition(config);
}

PackedBatch Pack(const EncoderConfig& config, std::span<const Encoding* const> texts);

// The number of tokens in each text.
std::vector<size_t> LengthsOf(std::span<const Encoding* const> texts);

}  // namespace noflip
