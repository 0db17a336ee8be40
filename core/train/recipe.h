#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/weights/network.h"

namespace noflip {

// How to train. With the start and the examples, it decides the checkpoint.
struct Recipe {
  std::string method;
  int epochs = 0;
  double learning_rate = 0;
  double head_learning_rate = 0;  // For the tensors that have a row for each label.
  int batch_size = 16;
  uint32_t seed = 0;
};

// Refuses an unknown method, and names those there are. Empty means the default.
absl::Status CheckMethod(std::string_view method);

// For a model's first checkpoint, from `rows` examples. The caller sets the seed.
Recipe FirstRecipe(const Network& base, size_t rows);

// For a candidate that continues from `old_network`. An empty method means the default.
absl::StatusOr<Recipe> UpdateRecipe(std::string_view method, const Network& old_network,
                                    size_t rows, bool adds_labels);

}  // namespace noflip
