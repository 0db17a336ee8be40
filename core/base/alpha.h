#pragma once

#include <compare>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace noflip {

// The weight of the old checkpoint in a blend: 1 answers exactly as old, and 0 exactly as new.
class Alpha {
 public:
  static absl::StatusOr<Alpha> From(double value) {
    if (value >= 0 && value <= 1) return Alpha(value + 0.0);  // Turns -0 into 0.
    return absl::InvalidArgumentError(
        absl::StrCat("alpha must be from 0 (all new) to 1 (all old), not ", value));
  }
  static constexpr Alpha New() { return Alpha(0); }
  static constexpr Alpha Old() { return Alpha(1); }

  // An update's curve is measured at the alphas OnGrid(0) = 0 to OnGrid(kGridSteps) = 1.
  static constexpr int kGridSteps = 20;
  static constexpr Alpha OnGrid(int step) { return Alpha(static_cast<double>(step) / kGridSteps); }

  constexpr double value() const { return value_; }
  friend constexpr auto operator<=>(Alpha, Alpha) = default;

 private:
  explicit constexpr Alpha(double value) : value_(value) {}

  double value_;
};

}  // namespace noflip
