#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "core/backend/kernels.h"

namespace noflip {

// One number, flag or choice in a config.json. A flag is held as 0 or 1, and a choice as its index.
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
  bool flag = false;
  std::span<const std::string_view> choices = {};
  bool of_stock_head = false;  // A model with a pooled head does not use it.

  static constexpr Setting Flag(std::string_view name, bool fallback) {
    return {.name = name,
            .fallback = fallback ? 1.0 : 0.0,
            .min = 0,
            .max = 1,
            .blend_name = name,
            .key = name,
            .flag = true};
  }
  // The first of `choices` is the fallback.
  static constexpr Setting Choice(std::string_view name,
                                  std::span<const std::string_view> choices) {
    return {.name = name,
            .fallback = 0,
            .min = 0,
            .max = 0,
            .blend_name = name,
            .key = name,
            .choices = choices};
  }
  constexpr Setting OfStockHead() const {
    Setting changed = *this;
    changed.of_stock_head = true;
    return changed;
  }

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

// What a config.json calls the activations. The first four are in the order of their enum.
inline constexpr std::string_view kActivationNames[] = {
    "gelu", "relu", "tanh", "gelu_pytorch_tanh", "gelu_new", "linear"};

// The activation at that index of kActivationNames. "linear" is none.
inline std::optional<Activation> ActivationAt(int index) {
  if (kActivationNames[index] == "linear") return std::nullopt;
  return kActivationNames[index] == "gelu_new" ? Activation::kGeluTanh
                                               : static_cast<Activation>(index);
}
inline std::string_view NameOf(Activation activation) {
  return kActivationNames[static_cast<int>(activation)];
}

struct Architecture;

// What a classifier's head reads. transformers' own head has a hidden layer on the first token. A
// pooled head is linear in the state that a sentence encoder was trained to put its meaning in.
// noflip's own has a layer norm first. SetFit's reads the state as it is, or at unit length.
enum class Pooling {
  kStockHead,
  kMean,
  kFirstToken,
  kRawMean,
  kRawFirstToken,
  kUnitMean,
  kUnitFirstToken
};

inline bool PoolsByMean(Pooling pooling) {
  return pooling == Pooling::kMean || pooling == Pooling::kRawMean || pooling == Pooling::kUnitMean;
}
inline bool IsSetFitHead(Pooling pooling) { return pooling >= Pooling::kRawMean; }
inline bool HasUnitLength(Pooling pooling) { return pooling >= Pooling::kUnitMean; }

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
  bool Is(const Setting& flag) const { return Real(flag) != 0; }
  void Set(const Setting& setting, double value) { numbers[setting.name] = value; }
};

}  // namespace noflip
