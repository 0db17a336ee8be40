#pragma once

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "core/backend/kernels.h"

namespace noflip {

// One number in a config.json.
struct Setting {
  std::string_view name;  // Its key, and for a common setting the key that BERT has for it.
  double fallback;        // What transformers takes where the file has no value.
  double min;
  double max;
  // If both ends of a blend must agree on it, what an error calls it. Otherwise empty.
  std::string_view blend_name;
  bool integer = true;
  const Setting* divides = nullptr;        // A number of heads divides a width.
  const Setting* fallback_from = nullptr;  // An earlier setting whose value replaces `fallback`.
  std::string_view key = name;             // Its key in this architecture's files.
  bool name_is_alias = false;              // transformers reads `name` too, and lets it win.

  constexpr Setting Under(std::string_view other_key, bool keeps_name_as_alias = false) const {
    Setting changed = *this;
    changed.key = other_key;
    changed.name_is_alias = keeps_name_as_alias;
    return changed;
  }
  constexpr Setting WithFallback(double value) const {
    Setting changed = *this;
    changed.fallback = value;
    changed.fallback_from = nullptr;
    return changed;
  }
};

// The settings that most architectures have. The bounds keep a hostile file from overflowing a
// size.
inline constexpr Setting kLayers = {"num_hidden_layers", 12, 1, 256, "shape: layers"};
inline constexpr Setting kHiddenSize = {"hidden_size", 768, 1, 1 << 16, "shape: hidden size"};
inline constexpr Setting kIntermediateSize = {"intermediate_size", 3072, 1, 1 << 18,
                                              "shape: intermediate size"};
inline constexpr Setting kPositions = {"max_position_embeddings", 512, 2, 1 << 16,
                                       "shape: positions"};
inline constexpr Setting kTokenTypes = {"type_vocab_size", 2, 1, 1 << 10, "shape: token types"};
inline constexpr Setting kAttentionHeads = {"num_attention_heads", 12,   1,           1 << 10,
                                            "attention heads",     true, &kHiddenSize};
inline constexpr Setting kNormEpsilon = {"layer_norm_eps", 1e-12, 1e-30, 1,
                                         "layer_norm_eps", false};
inline constexpr Setting kVocabularySize = {"vocab_size", 30522, 1, 1 << 24, "vocabulary size"};
inline constexpr Setting kPadId = {"pad_token_id", 0, 0, 1 << 24};
inline constexpr Setting kHiddenDropout = {"hidden_dropout_prob", 0.1, 0, 0.99, "", false};
inline constexpr Setting kAttentionDropout = {
    "attention_probs_dropout_prob", 0.1, 0, 0.99, "", false};
inline constexpr Setting kHeadDropout = {"classifier_dropout", 0.1, 0, 0.99, "", false, nullptr,
                                         &kHiddenDropout};

struct Architecture;

// What a classifier's head reads. transformers' own head has a hidden layer on the first token. A
// pooled head is linear in the state that a sentence encoder was trained to put its meaning in.
enum class Pooling { kStockHead, kMean, kFirstToken };

// All that decides what an encoder computes, besides its weights.
struct EncoderConfig {
  const Architecture* architecture = nullptr;
  Activation activation = Activation::kGelu;
  Pooling pooling = Pooling::kStockHead;
  absl::flat_hash_map<std::string_view, double> numbers;  // By the names of their settings.

  bool Has(const Setting& setting) const { return numbers.contains(setting.name); }
  // These two give the fallback for a setting that the architecture lacks.
  double Real(const Setting& setting) const {
    const auto found = numbers.find(setting.name);
    return found == numbers.end() ? setting.fallback : found->second;
  }
  int Int(const Setting& setting) const { return static_cast<int>(Real(setting)); }
  void Set(const Setting& setting, double value) { numbers[setting.name] = value; }
};

}  // namespace noflip
