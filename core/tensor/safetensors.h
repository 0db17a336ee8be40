#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/base/bytes.h"
#include "core/tensor/tensor.h"

namespace noflip {

// A tensor as it lies in a safetensors file.
struct StoredTensor {
  std::string type;
  Shape shape;
  std::string_view data;  // Within `file`.
  Bytes file;

  // Aligned fp32 is not copied; fp16 and bf16 are widened; other types are refused.
  absl::StatusOr<Tensor> Load() const;
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

// Reads the header, and checks that each tensor lies within the file.
absl::StatusOr<StoredTensors> ParseSafetensors(const Bytes& file);

// The tensors of a folder: those of model.safetensors, or of the shards that its index names.
absl::StatusOr<StoredTensors> ParseWeightFiles(const Files& files);

// Writes fp32 tensors in the order of their names. The values start at a multiple of 64 bytes.
Bytes WriteSafetensors(const Weights& weights);

}  // namespace noflip
