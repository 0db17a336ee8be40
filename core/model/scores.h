#pragma once

#include <span>
#include <utility>
#include <vector>

#include "core/model/tape.h"

namespace noflip {

// A model's output on the host, row by row, and the slopes of a loss by it, which start at 0.
class Scores {
 public:
  Scores(Value output, Tape& tape)
      : output_(std::move(output)),
        tape_(tape),
        columns_(output_.matrix.columns),
        values_(tape.kernels().Download(output_.matrix)),
        slopes_(output_.gradient ? values_.size() : 0) {}

  std::span<const float> values(size_t row) const {
    return std::span(values_).subspan(row * columns_, columns_);
  }
  // These two only in training.
  std::span<float> slopes(size_t row) {
    return std::span(slopes_).subspan(row * columns_, columns_);
  }
  void PassSlopes() { tape_.AddGradient(output_, tape_.kernels().Upload(slopes_, columns_)); }

 private:
  Value output_;
  Tape& tape_;
  int64_t columns_;
  std::vector<float> values_;
  std::vector<float> slopes_;
};

}  // namespace noflip
