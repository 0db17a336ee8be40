#pragma once

#include <span>

#include "core/kernels/kernels.h"
#include "core/train/lessons.h"
#include "core/train/train.h"

// Targets that come from a network, with nothing dropped. Its labels must be the first of the
// learner's, in order.
namespace noflip {

// Gives each lesson a classifier's logits, with the weight and temperature of `terms`.
absl::Status Teach(const NetworkPtr& teacher, const SoftTarget& terms, const Kernels& kernels,
                   const TrainHooks& hooks, std::span<Lesson> lessons);

// Gives each lesson the moves to the teacher's own answer.
absl::Status TeachAnswers(const NetworkPtr& teacher, const Kernels& kernels,
                          const TrainHooks& hooks, std::span<Lesson> lessons);

}  // namespace noflip
