#pragma once

#include <cmath>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/checkpoint/checkpoint.h"
#include "core/checkpoint/config_json.h"

namespace noflip {

// No size is a multiple of a vector's width, so that every kernel meets its edges.
inline Config TinyConfig() {
  return ParseConfig(R"({"model_type": "bert", "vocab_size": 60, "max_position_embeddings": 48,
                         "num_hidden_layers": 2, "hidden_size": 36, "num_attention_heads": 3,
                         "intermediate_size": 70})")
      .value();
}

// Random weights, and a tokenizer with a token for each of `letters`. Without labels it is a bare
// encoder.
inline CheckpointPtr TinyCheckpoint(std::vector<std::string> labels, uint32_t seed = 0,
                                    const Config& config = TinyConfig(),
                                    std::string_view letters = "abcdefghijklmnopqrstuvwxyz") {
  std::string vocabulary = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n";
  for (const char letter : letters) vocabulary += {letter, '\n', '#', '#', letter, '\n'};
  const Files files = {{"vocab.txt", Bytes(vocabulary)}};

  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Weights weights;
  for (const TensorSpec& spec : LayoutOf(config, std::ssize(labels))) {
    if (spec.in_head && labels.empty()) continue;
    const float mean = spec.kind == TensorSpec::Kind::kScale ? 1 : 0;
    const float deviation = spec.shape.size() == 1 ? 0.02F : std::pow(float(spec.shape[1]), -0.5F);
    std::vector<float> values(ElementsOf(spec.shape));
    for (float& value : values) value = mean + deviation * normal(random);
    weights.emplace(spec.name, Tensor(spec.shape, std::move(values)));
  }
  return std::make_shared<const LoadedCheckpoint>(config, Tokenizer::Load(files).value(), files,
                                                  std::move(labels), std::move(weights));
}

inline std::vector<float> ValuesOf(std::span<const float> values) {
  return {values.begin(), values.end()};
}

}  // namespace noflip
