#pragma once

#include <span>
#include <vector>

#include "core/train/recipe.h"

namespace noflip {

// Deals out examples in batches, in a fresh order each epoch.
class Batches {
 public:
  // The first `labelled` examples make up the epochs. The others, if any, join the batches in turn.
  Batches(std::span<const EncodedExample> examples, size_t labelled, const Recipe& recipe);

  // How many unlabelled examples a run can use before it has to repeat one.
  static size_t RoomForUnlabelled(size_t labelled, const Recipe& recipe);

  int64_t steps() const { return per_epoch_ * epochs_; }
  // Depends on the recipe and `step` alone. An epoch's batches differ in size by one at most.
  std::vector<EncodedExample> At(int64_t step);

 private:
  std::span<const EncodedExample> labelled_;
  std::span<const EncodedExample> unlabelled_;
  uint32_t seed_;
  int64_t epochs_;
  int64_t per_epoch_;
  int64_t unlabelled_per_batch_;
  int64_t epoch_ = -1;  // That of `order_`.
  std::vector<const EncodedExample*> order_;
};

}  // namespace noflip
