#pragma once

#include <span>
#include <vector>

#include "core/backend/tape.h"

namespace noflip {

// A model's output, copied to the host, and the gradient of a loss by it, which starts at 0.
class Logits {
 public:
  Logits(Variable output, Tape& tape)
      : output_(std::move(output)),
        tape_(tape),
        columns_(output_.value.columns),
        values_(tape.kernels().Download(output_.value)),
        gradient_(output_.gradient ? values_.size() : 0) {}

  std::span<const float> values(size_t row) const {
    return std::span(values_).subspan(row * columns_, columns_);
  }
  // Only training may call these two.
  std::span<float> gradient(size_t row) {
    return std::span(gradient_).subspan(row * columns_, columns_);
  }
  void Backpropagate() { tape_.AddGradient(output_, tape_.kernels().Upload(gradient_, columns_)); }

 private:
  Variable output_;
  Tape& tape_;
  int64_t columns_;
  std::vector<float> values_;
  std::vector<float> gradient_;
};

}  // namespace noflip
