#include "core/research/plane_weights.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/checkpoint/blend.h"
#include "core/checkpoint/head_rows.h"

namespace noflip {
namespace {

constexpr double kMinHeight = 1e-3;  // Of a triangle, as a share of its longest side.
constexpr double kRounding = 1e-9;

// Each label's head row in each corner.
std::map<RowName, std::array<int64_t, 3>> RowsByLabel(const Corners& corners) {
  std::map<RowName, std::array<int64_t, 3>> rows;
  for (size_t corner = 0; corner < corners.size(); ++corner) {
    for (int64_t row = 0; const RowName& label : RowNames(*corners[corner])) {
      const auto found = rows.try_emplace(label, std::array{kNoRow, kNoRow, kNoRow}).first;
      found->second[corner] = row++;
    }
  }
  return rows;
}

// The dot products of u = second - first and v = third - first.
struct Products {
  double uu = 0;
  double uv = 0;
  double vv = 0;

  void Add(std::span<const float> first, std::span<const float> second,
           std::span<const float> third) {
    for (size_t i = 0; i < first.size(); ++i) {
      const double u = second[i] - first[i];
      const double v = third[i] - first[i];
      uu += u * u;
      uv += u * v;
      vv += v * v;
    }
  }
};

Products ProductsOf(const Corners& corners) {
  const auto rows_by_label = RowsByLabel(corners);
  Products products;
  for (const TensorSpec& spec : corners[0]->layout()) {
    const auto in = [&](int corner) -> const Tensor& {
      return corners[corner]->weights().at(spec.name);
    };
    if (!spec.by_label) {
      products.Add(in(0).values(), in(1).values(), in(2).values());
      continue;
    }
    for (const auto& [label, rows] : rows_by_label) {
      if (std::ranges::count(rows, kNoRow) > 0) continue;
      products.Add(in(0).row(rows[0]), in(1).row(rows[1]), in(2).row(rows[2]));
    }
  }
  return products;
}

}  // namespace

absl::StatusOr<Triangle> Triangle::Of(const Corners& corners, std::span<const std::string> names) {
  for (const int other : {1, 2}) {
    RETURN_IF_ERROR(About(absl::StrCat(names[0], " and ", names[other]),
                          CheckWeightsAlign(*corners[0], *corners[other])));
  }
  const auto [uu, uv, vv] = ProductsOf(corners);
  const double twice_area = std::sqrt(std::max(0.0, uu * vv - uv * uv));
  if (twice_area <= kMinHeight * std::max({uu, vv, uu + vv - 2 * uv})) {
    return absl::InvalidArgumentError(absl::StrCat(
        Listed(names),
        " lie on one line, as two checkpoints and their blend or copy do, so they span no plane; "
        "replace one of them with a checkpoint from another training"));
  }
  const double base = std::sqrt(uu);
  return Triangle{.second_x = base, .third_x = uv / base, .third_y = twice_area / base};
}

std::array<double, 3> Triangle::Shares(double x, double y) const {
  const double third = y / third_y;
  const double second = (x - third * third_x) / second_x;
  std::array shares = {1 - second - third, second, third};
  for (double& share : shares) {
    if (std::abs(share) < kRounding) share = 0;  // On a side, the far corner brings no label.
  }
  return shares;
}

PlaneWeights::PlaneWeights(Corners corners, const std::array<double, 3>& shares)
    : corners_(std::move(corners)), shares_(shares) {
  for (const auto& [label, rows] : RowsByLabel(corners_)) {
    Mix mix{rows, shares};
    if (std::ranges::count(rows, kNoRow) > 0) {
      double total = 0;
      for (size_t i = 0; i < rows.size(); ++i) {
        if (rows[i] == kNoRow || shares[i] < 0) mix.shares[i] = 0;
        mix.rows[i] = std::max<int64_t>(rows[i], 0);
        total += mix.shares[i];
      }
      if (total == 0) continue;
      for (double& share : mix.shares) share /= total;
    }
    labels_.push_back(label.first);
    label_mixes_.push_back(mix);
  }
}

void PlaneWeights::ReadRows(const TensorSpec& spec, int64_t first_row, std::span<float> out) const {
  if (!spec.by_label) return Read(spec, {{first_row, first_row, first_row}, shares_}, out);
  const int64_t columns = base().weights().at(spec.name).columns();
  for (int64_t i = 0; i * columns < std::ssize(out); ++i) {
    Read(spec, label_mixes_[first_row + i], out.subspan(i * columns, columns));
  }
}

void PlaneWeights::Read(const TensorSpec& spec, const Mix& mix, std::span<float> out) const {
  const auto from = [&](int corner) {
    return corners_[corner]->weights().at(spec.name).row(mix.rows[corner]).data();
  };
  const float* first = from(0);
  const float* second = from(1);
  const float* third = from(2);
  const auto [a, b, c] = mix.shares;
  for (size_t i = 0; i < out.size(); ++i) {
    out[i] = static_cast<float>(a * first[i] + b * second[i] + c * third[i]);
  }
}

}  // namespace noflip
