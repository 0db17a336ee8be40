#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/train/recipe.h"
#include "core/train/trainer.h"

namespace noflip {

// AdamW with clipped gradients, whose rate rises over a tenth of the steps and then falls linearly.
// It refers to all its arguments, and throws what the kernels throw.
class Optimizer {
 public:
  Optimizer(std::span<const TrainableTensor> trainables, const Recipe& recipe, int64_t steps,
            const Kernels& kernels);

  // The share of the recipe's learning rates at a step, which counts from 0.
  double RateAt(int64_t step) const;

  // Moves the weights by their gradients. False, with nothing moved, if those are not finite.
  [[nodiscard]] bool Step(int64_t step, const std::function<void()>& yield = {});

  // Everything that Step changes, the weights included.
  std::vector<DeviceTensor> State() const;

  // After the last step, the values of each trainable tensor.
  std::span<const DeviceTensor> Result() const { return weights_; }
  // What weight decay has made of a weight of 1 that no gradient reached.
  float IdleDecay() const;

 private:
  std::span<const TrainableTensor> trainables_;
  const Recipe& recipe_;
  int64_t steps_;
  const Kernels& kernels_;
  std::vector<DeviceTensor> weights_;
  std::vector<DeviceTensor> first_moments_;
  std::vector<DeviceTensor> second_moments_;
};

}  // namespace noflip
