#pragma once

#include <cstdint>
#include <memory>

namespace noflip {

// Dense row-major fp32 values in the memory of the Kernels that made them. Copies share the
// values. A vector is a matrix of one column.
struct Matrix {
  // Kernels::Prepare makes the last two, which are good only as the weight of Linear.
  enum class Layout { kPlain, kPacked, kHalf };

  float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  std::shared_ptr<void> owner;
  Layout layout = Layout::kPlain;

  bool empty() const { return data == nullptr; }
  int64_t size() const { return rows * columns; }
  int64_t bytes() const { return size() * (layout == Layout::kHalf ? 2 : 4); }
  float* row(int64_t index) const { return data + index * columns; }
  Matrix RowsFrom(int64_t first) const { return {row(first), rows - first, columns, owner}; }
};

}  // namespace noflip
