#pragma once

#include <span>
#include <vector>

#include "core/train/lessons.h"
#include "core/train/recipe.h"

namespace noflip {

// Deals out lessons in batches, in a fresh order each epoch.
class Batches {
 public:
  // The first `labelled` lessons make up the epochs. The others, if any, join the batches in turn.
  Batches(std::span<const Lesson> lessons, size_t labelled, const Recipe& recipe);

  // How many unlabelled lessons a run can use before it has to repeat one.
  static size_t RoomForUnlabelled(size_t labelled, const Recipe& recipe);

  int64_t steps() const { return per_epoch_ * epochs_; }
  // Depends on the recipe and `step` alone. An epoch's batches differ in size by one at most.
  std::vector<Lesson> At(int64_t step);

 private:
  std::span<const Lesson> labelled_;
  std::span<const Lesson> unlabelled_;
  uint32_t seed_;
  int64_t epochs_;
  int64_t per_epoch_;
  int64_t unlabelled_per_batch_;
  int64_t epoch_ = -1;  // That of `order_`.
  std::vector<const Lesson*> order_;
};

}  // namespace noflip
