#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/train/recipe.h"
#include "core/train/trainer.h"

namespace noflip {

// AdamW with clipped gradients, on a method's schedule. It refers to all its arguments, and throws
// what the kernels throw.
class Optimizer {
 public:
  Optimizer(std::span<const TrainableTensor> trainables, const Recipe& recipe, const Method& method,
            int64_t steps, const Kernels& kernels);

  // Moves the weights by their gradients. False, with nothing moved, if those are not finite.
  [[nodiscard]] bool Step(int64_t step, const std::function<void()>& yield = {});

  // Everything that Step changes, the weights included.
  std::vector<DeviceTensor> State() const;

  // After the last step, the values of each trainable tensor.
  std::span<const DeviceTensor> Result() const { return means_.empty() ? weights_ : means_; }
  // What weight decay has made of a weight of 1 that no gradient reached.
  float IdleDecay() const;

 private:
  std::span<const TrainableTensor> trainables_;
  const Recipe& recipe_;
  const Method& method_;
  int64_t steps_;
  const Kernels& kernels_;
  std::vector<DeviceTensor> weights_;
  std::vector<DeviceTensor> first_moments_;
  std::vector<DeviceTensor> second_moments_;
  std::vector<DeviceTensor> means_;  // Empty unless the method averages.
};

}  // namespace noflip
