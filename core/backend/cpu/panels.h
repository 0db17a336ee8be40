#pragma once

#include <cstdint>

// Matrix products on one thread, vectorised for the processor at hand. The right factor is
// first packed into panels: PanelWidth() columns each, stored row after row. The last may be
// narrower, and is padded with zeros to whole vectors.
namespace noflip {

// A view in which (row, column) is at data[row * row_step + column * column_step]. One of the
// steps is 1.
struct Strided {
  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step = 1;

  Strided Transposed() const { return {data, columns, rows, column_step, row_step}; }
  Strided Rows(int64_t begin, int64_t end) const {
    return {data + begin * row_step, end - begin, columns, row_step, column_step};
  }
  Strided Columns(int64_t begin, int64_t end) const {
    return Transposed().Rows(begin, end).Transposed();
  }
};

int64_t PanelWidth();
int64_t PaddedColumns(int64_t columns);

inline int64_t CountPanels(int64_t columns) { return (columns + PanelWidth() - 1) / PanelWidth(); }
inline int64_t PackedSize(int64_t rows, int64_t columns) { return PaddedColumns(columns) * rows; }

// Copies `x` to rows that lie `out_step` apart.
void CopyStrided(const Strided& x, float* out, int64_t out_step);

// Fills PackedSize(b.rows, b.columns) values.
void PackPanels(const Strided& b, float* panels);

// For bf16, two adjacent values share a float's place, and an odd one out has a zero beside it.
inline int64_t CountPairs(int64_t values) { return (values + 1) / 2; }
void RoundToPairs(const float* values, int64_t count, float* pairs);
bool HasNativePairs();

struct Panels {
  const float* data;
  int64_t columns;
  bool pairs = false;  // Then the left factor has pairs too.
};

// out = a * b + bias, where `bias` may be null. Each value is its bias and then one multiply-add
// for each column of `a`, in order, wherever its row is. Meanwhile `needed_next` is fetched into
// the cache.
void MultiplyPanels(const Strided& a, const Panels& b, const float* bias, float* out,
                    int64_t out_step, const Strided& needed_next = {});

// The same, packing `b` a few panels at a time.
void MultiplyStrided(const Strided& a, const Strided& b, const float* bias, float* out,
                     int64_t out_step);

}  // namespace noflip
