#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/checkpoint/checkpoint.h"

// The plane through three checkpoints' weights.
namespace noflip {

using Corners = std::array<CheckpointPtr, 3>;

// Where the corners lie in their plane, by Euclidean distance: the first at the origin, the second
// on the x axis and the third above it. Head rows count only for labels that all three have.
struct Triangle {
  double second_x = 0;
  double third_x = 0;
  double third_y = 0;

  // Refuses corners that cannot be blended or that lie on one line, by their `names`.
  static absl::StatusOr<Triangle> Of(const Corners& corners, std::span<const std::string> names);

  // How much of each corner is in the place (x, y). They sum to 1.
  std::array<double, 3> Shares(double x, double y) const;
};

// The corners' weights in such shares, computed when they are read. Thread-safe.
//
// A label that not all corners have takes the mean head row of those that have it and whose share
// is positive, weighted by those shares. Without any such corner it is left out. So each corner is
// itself, and each side of the triangle is the plain blend of its two ends.
class PlaneWeights final : public ModelWeights {
 public:
  // Takes corners that Triangle::Of accepts.
  PlaneWeights(Corners corners, const std::array<double, 3>& shares);

  const LoadedCheckpoint& base() const override { return *corners_[0]; }
  const std::vector<std::string>& labels() const override { return labels_; }
  void ReadRows(const TensorSpec& spec, int64_t first_row, std::span<float> out) const override;

 private:
  // A row of each corner's tensor, and its share.
  struct Mix {
    std::array<int64_t, 3> rows{};
    std::array<double, 3> shares{};
  };

  void Read(const TensorSpec& spec, const Mix& mix, std::span<float> out) const;

  Corners corners_;
  std::array<double, 3> shares_;
  std::vector<std::string> labels_;
  std::vector<Mix> label_mixes_;
};

}  // namespace noflip
