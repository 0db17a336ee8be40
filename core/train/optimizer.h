#pragma once

#include <span>
#include <vector>

#include "core/kernels/kernels.h"
#include "core/train/learner.h"
#include "core/train/method.h"
#include "core/train/recipe.h"

namespace noflip {

// AdamW with clipped gradients, on a method's schedule. It refers to all its arguments, and throws
// what the kernels throw.
class Optimizer {
 public:
  Optimizer(std::span<const Trainable> trainables, const Recipe& recipe, const Method& method,
            int64_t steps, const Kernels& kernels);

  // Moves the weights by their gradients. False, with nothing moved, if those are not finite.
  [[nodiscard]] bool Step(int64_t step, const std::function<void()>& yield = {});

  // Everything that Step changes, the weights included.
  std::vector<Matrix> State() const;

  // After the last step: the values of each trainable,
  std::span<const Matrix> Result() const { return means_.empty() ? weights_ : means_; }
  // and what has become of a weight of 1 that no gradient reached.
  float IdleDecay() const;

 private:
  std::span<const Trainable> trainables_;
  const Recipe& recipe_;
  const Method& method_;
  int64_t steps_;
  const Kernels& kernels_;
  std::vector<Matrix> weights_;
  std::vector<Matrix> first_moments_;
  std::vector<Matrix> second_moments_;
  std::vector<Matrix> means_;  // Empty unless the method averages.
};

}  // namespace noflip
