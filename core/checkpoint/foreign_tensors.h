#pragma once

#include "core/tasks/task.h"
#include "core/tensor/safetensors.h"

// How the tensors that other programs saved match the layout, and what those that do not match
// show.
namespace noflip {

// Also looks under the names that other classes and older versions of transformers save. Null if
// the tensor is missing.
const StoredTensor* FindTensor(const StoredTensors& stored, const TensorSpec& spec,
                               const Config& config);

// Refuses the save of a wrapper, of an adapter that was not merged, or of one process's empty share
// of the weights.
absl::Status CheckSavedWhole(const StoredTensors& stored, const Config& config);

// Refuses a tensor outside the layout that the model's own class must have computed with. A base
// loses its head, so for one only the encoder counts.
absl::Status CheckUnusedTensors(const StoredTensors& stored, const Config& config, bool is_base);

}  // namespace noflip
