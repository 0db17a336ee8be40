#pragma once

#include <cstdint>
#include <string>

#include "core/train/method.h"

namespace noflip {

// How to train one run. With the start and the examples, it decides the weights.
struct Recipe {
  std::string method;
  int epochs = 0;
  double learning_rate = 0;
  double head_learning_rate = 0;  // For a classifier's last layer, or a parser's decoder.
  int batch_size = 16;
  uint32_t seed = 0;
  double strength = 0;
  // Its place in a soup. The runs of a soup share the first values of a new head, and no other
  // draw.
  uint32_t run = 0;

  uint32_t run_seed() const { return seed + run; }
  double RateFor(const TensorSpec& spec) const {
    return spec.head_rate ? head_learning_rate : learning_rate;
  }
};

// Refuses an unknown method, and a setting that is out of its range.
absl::Status CheckRecipe(const Recipe& recipe);

// What suits `method`, an encoder of `config` and that many rows. The caller sets the seed.
Recipe DefaultRecipe(const Method& method, const Config& config, size_t rows, bool adds_labels);

// The same for a model's first checkpoint, whose head is all new.
Recipe FirstRecipe(const Config& config, size_t rows);

}  // namespace noflip
