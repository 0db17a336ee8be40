#pragma once

#include <span>

#include "core/train/train.h"

namespace noflip {

// Training targets that come from another model. Its labels must be the student's first, in order.

// Gives each example the teacher's logits, with the weight and the temperature of `terms`.
absl::Status AddSoftLabels(const CheckpointPtr& teacher, const SoftLabels& terms,
                           const Backend& backend, const TrainHooks& hooks,
                           std::span<EncodedExample> examples);

// Gives each example the actions that lead to the teacher's own answer.
absl::Status AddPseudoLabels(const CheckpointPtr& teacher, const Backend& backend,
                             const TrainHooks& hooks, std::span<EncodedExample> examples);

}  // namespace noflip
