#include "core/backend/host_operations.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace noflip {
namespace {

// As in PyTorch's `normalize`.
constexpr double kMinLength = 1e-12;

// Calls visit(index in the result, index in x) for each value that Neighbours copies.
template <typename Visit>
void ForNeighbours(const std::vector<int64_t>& starts, int64_t columns, int64_t count,
                   const Visit& visit) {
  for (size_t text = 0; text + 1 < starts.size(); ++text) {
    for (int64_t token = starts[text]; token < starts[text + 1]; ++token) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t other = token + i - count / 2;
        if (other < starts[text] || other >= starts[text + 1]) continue;
        for (int64_t c = 0; c < columns; ++c)
          visit((token * columns + c) * count + i, other * columns + c);
      }
    }
  }
}

}  // namespace

// The angles are rounded as transformers rounds them, which shows at positions in the thousands.
DeviceTensor RotaryTurns(const Kernels& kernels, std::span<const int64_t> positions,
                         int64_t head_width, double theta) {
  const int64_t half = head_width / 2;
  std::vector<float> turns(positions.size() * head_width);
  for (int64_t i = 0; i < half; ++i) {
    const float rate = 1 / std::pow(static_cast<float>(theta),
                                    static_cast<float>(2 * i) / static_cast<float>(head_width));
    for (size_t token = 0; token < positions.size(); ++token) {
      const float angle = static_cast<float>(positions[token]) * rate;
      turns[token * head_width + i] = std::cos(angle);
      turns[token * head_width + half + i] = std::sin(angle);
    }
  }
  return kernels.Upload(turns, head_width);
}

Variable Neighbours(Tape& tape, const Variable& x, const std::vector<int64_t>& starts,
                    int64_t count) {
  const Kernels& kernels = tape.kernels();
  const int64_t columns = x.value.columns;
  const std::vector<float> states = kernels.Download(x.value);
  std::vector<float> y(states.size() * count);
  ForNeighbours(starts, columns, count, [&](int64_t to, int64_t from) { y[to] = states[from]; });
  return tape.Computed(x, kernels.Upload(y, columns * count),
                       [&kernels, starts, columns, count](const DeviceTensor& gradient) {
                         const std::vector<float> dy = kernels.Download(gradient);
                         std::vector<float> dx(dy.size() / count);
                         ForNeighbours(starts, columns, count,
                                       [&](int64_t to, int64_t from) { dx[from] += dy[to]; });
                         return kernels.Upload(dx, columns);
                       });
}

Variable UnitLength(Tape& tape, const Variable& x) {
  const Kernels& kernels = tape.kernels();
  const int64_t columns = x.value.columns;
  std::vector<float> y = kernels.Download(x.value);
  std::vector<double> lengths;
  for (auto row = y.begin(); row != y.end(); row += columns) {
    const double length =
        std::max(kMinLength, std::sqrt(std::inner_product(row, row + columns, row, 0.0)));
    std::transform(row, row + columns, row,
                   [=](float value) { return static_cast<float>(value / length); });
    lengths.push_back(length);
  }
  return tape.Computed(x, kernels.Upload(y, columns),
                       [&kernels, y, lengths, columns](const DeviceTensor& gradient) {
                         std::vector<float> d = kernels.Download(gradient);
                         for (size_t row = 0; row < lengths.size(); ++row) {
                           float* own = &d[row * columns];
                           const float* unit = &y[row * columns];
                           const double along = std::inner_product(own, own + columns, unit, 0.0);
                           for (int64_t c = 0; c < columns; ++c)
                             own[c] = static_cast<float>((own[c] - along * unit[c]) / lengths[row]);
                         }
                         return kernels.Upload(d, columns);
                       });
}

}  // namespace noflip
