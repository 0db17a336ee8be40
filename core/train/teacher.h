#pragma once

#include <span>
#include <vector>

#include "core/kernels/kernels.h"
#include "core/train/lessons.h"
#include "core/train/train.h"

namespace noflip {

// A classifier's logits for each of `lessons`, with nothing dropped.
absl::StatusOr<std::vector<std::vector<float>>> LogitsOf(const NetworkPtr& network,
                                                         std::span<const Lesson> lessons,
                                                         const Kernels& kernels,
                                                         const TrainHooks& hooks);

// Gives each lesson the teacher's logits as a target, with the weight and temperature of `terms`.
// The teacher's labels must be the first of the learner's, in order.
absl::Status Teach(const NetworkPtr& teacher, const SoftTarget& terms, const Kernels& kernels,
                   const TrainHooks& hooks, std::span<Lesson> lessons);

}  // namespace noflip
