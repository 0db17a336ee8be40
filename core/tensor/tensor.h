#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace noflip {

using Shape = std::vector<int64_t>;

int64_t ElementsOf(const Shape& shape);

// False if any value is NaN or infinite.
bool AllFinite(std::span<const float> values);

// Writes alpha * old + (1 - alpha) * new. Every blend and soup goes through this function, and a
// value that both ends share comes through unchanged. With `fisher`, which may be null, old's share
// of each value is alpha * F / (alpha * F + 1 - alpha).
void Interpolate(const float* old_values, const float* new_values, const float* fisher, float alpha,
                 std::span<float> out);

// Immutable fp32 values in host memory, row-major. Copies share them.
class Tensor {
 public:
  Tensor(Shape shape, std::vector<float> values) : shape_(std::move(shape)) {
    auto owned = std::make_shared<const std::vector<float>>(std::move(values));
    values_ = *owned;
    owner_ = std::move(owned);
  }
  // A view of `values`, which `owner` keeps alive.
  Tensor(Shape shape, std::span<const float> values, std::shared_ptr<const void> owner)
      : shape_(std::move(shape)), values_(values), owner_(std::move(owner)) {}

  const Shape& shape() const { return shape_; }
  std::span<const float> values() const { return values_; }

  // Rows run along the first dimension, so a vector has one value in each.
  int64_t rows() const { return shape_.empty() ? 1 : shape_.front(); }
  int64_t columns() const { return rows() == 0 ? 0 : std::ssize(values_) / rows(); }
  std::span<const float> row(int64_t index) const {
    return values_.subspan(index * columns(), columns());
  }

 private:
  Shape shape_;
  std::span<const float> values_;
  std::shared_ptr<const void> owner_;
};

using Weights = std::map<std::string, Tensor, std::less<>>;

}  // namespace noflip
