#include "core/tensor/directions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace noflip {
namespace {

// The separate sums let the compiler use vector instructions without reordering any addition.
float Dot(std::span<const float> a, const float* b) {
  std::array<float, 16> sums = {};
  size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  for (; i < a.size(); ++i) sums[0] += a[i] * b[i];
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

}  // namespace

std::vector<float> Directions::Unit(std::span<const float> vector) const {
  std::vector<float> unit(vector.begin(), vector.end());
  for (size_t i = 0; i < centre_.size(); ++i) unit[i] -= centre_[i];
  const float length = std::max(std::sqrt(Dot(unit, unit.data())), 1e-20F);
  for (float& value : unit) value /= length;
  return unit;
}

void Directions::Add(std::span<const float> vector) {
  const std::vector<float> unit = Unit(vector);
  units_.insert(units_.end(), unit.begin(), unit.end());
}

std::vector<float> Directions::Cosines(std::span<const float> vector) const {
  const std::vector<float> unit = Unit(vector);
  std::vector<float> cosines;
  for (size_t at = 0; at < units_.size(); at += unit.size())
    cosines.push_back(Dot(unit, &units_[at]));
  return cosines;
}

}  // namespace noflip
