#pragma once

#include <cstdint>
#include <memory>

namespace noflip {

// Dense row-major fp32 values in the memory of the Kernels that made them. Copies share the
// values. A vector is a matrix of one column.
struct Matrix {
  float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  std::shared_ptr<void> owner;
  bool packed = false;  // Laid out by Kernels::Prepare: good only as the weight of Linear.

  bool empty() const { return data == nullptr; }
  int64_t size() const { return rows * columns; }
  float* row(int64_t index) const { return data + index * columns; }
  Matrix RowsFrom(int64_t first) const { return {row(first), rows - first, columns, owner}; }
};

}  // namespace noflip
