#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/text/encoding.h"
#include "core/train/train.h"
#include "core/weights/network.h"

namespace noflip {

// An example as the model reads it.
struct Lesson {
  Encoding text;
  size_t label = 0;  // Its row in the head.
  float weight = 1;
};

// Refuses no examples at all, a label that is not among `labels`, and a negative weight.
absl::StatusOr<std::vector<Lesson>> EncodeExamples(const Network& network,
                                                   const std::vector<std::string>& labels,
                                                   std::span<const Example> examples);

// Deals out the lessons in batches, in a fresh order each epoch.
class Batches {
 public:
  Batches(std::span<const Lesson> lessons, const Recipe& recipe);

  int64_t steps() const { return per_epoch_ * epochs_; }
  // Depends on the recipe and `step` alone. An epoch's batches differ in size by one at most.
  std::vector<const Lesson*> At(int64_t step);

 private:
  std::span<const Lesson> lessons_;
  uint32_t seed_;
  int64_t epochs_;
  int64_t per_epoch_;
  int64_t epoch_ = -1;  // That of `order_`.
  std::vector<const Lesson*> order_;
};

}  // namespace noflip
