#pragma once

#include <algorithm>
#include <cmath>

namespace noflip {

// Accumulates per-row differences between two models, for a paired test. Add at least one
// difference before reading a result.
class PairedDifferences {
 public:
  void Add(double difference) {
    ++rows_;
    sum_ += difference;
    squares_ += difference * difference;
  }

  double mean() const { return sum_ / rows_; }
  double standard_error() const {
    const double variance =
        std::max(0.0, squares_ - sum_ * sum_ / rows_) / std::max(1.0, rows_ - 1);
    return std::sqrt(variance / rows_);
  }

 private:
  double rows_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

}  // namespace noflip
