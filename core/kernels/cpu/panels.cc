#include "core/kernels/cpu/panels.h"

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/cpu/panels.cc"
#include <hwy/foreach_target.h>  // Compiles this file once for each instruction set.
// After foreach_target.h:
#include "core/kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace noflip::HWY_NAMESPACE {
namespace {

constexpr int64_t kWidth = 2 * kLanes;
// A tile keeps two sums a row in registers, of which x86 has 16 before AVX-512 and others have 32.
constexpr int kTileRows = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 6 : 12;

struct Tile {
  Strided a;
  const float* panel;
  int64_t columns;
  const float* bias;  // A panel's width of them.
  float* out;
  int64_t out_step;
  const char* upcoming;  // Fetched into the cache meanwhile, `upcoming_step` bytes at each step.
  int64_t upcoming_step;
};

// Stores the first `count` of two vectors' values.
HWY_INLINE void StorePair(Vector left, Vector right, float* out, int64_t count) {
  const Tag d;
  if (count == kWidth) {
    hn::StoreU(left, d, out);
    hn::StoreU(right, d, out + kLanes);
    return;
  }
  hn::StoreN(left, d, out, count);
  if (count > kLanes) hn::StoreN(right, d, out + kLanes, count - kLanes);
}

template <int kRows>
void MultiplyTile(const Tile& tile) {
  const Tag d;
  Vector left[kRows];
  Vector right[kRows];
#pragma GCC unroll 12
  for (int row = 0; row < kRows; ++row) {
    left[row] = hn::LoadU(d, tile.bias);
    right[row] = hn::LoadU(d, tile.bias + kLanes);
    hwy::Prefetch(tile.out + row * tile.out_step);
  }
  const float* a = tile.a.data;
  const char* upcoming = tile.upcoming;
  const float* const end = tile.panel + tile.a.columns * kWidth;
  for (const float* b = tile.panel; b != end; b += kWidth) {
    const Vector b_left = hn::LoadU(d, b);
    const Vector b_right = hn::LoadU(d, b + kLanes);
    __builtin_prefetch(upcoming, 0, 2);
#pragma GCC unroll 12
    for (int row = 0; row < kRows; ++row) {
      const Vector factor = hn::Set(d, a[row * tile.a.row_step]);
      left[row] = hn::MulAdd(factor, b_left, left[row]);
      right[row] = hn::MulAdd(factor, b_right, right[row]);
    }
    a += tile.a.column_step;
    upcoming += tile.upcoming_step;
  }
#pragma GCC unroll 12
  for (int row = 0; row < kRows; ++row) {
    StorePair(left[row], right[row], tile.out + row * tile.out_step, tile.columns);
  }
}

template <size_t... kIndex>
constexpr auto TileFunctions(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{&MultiplyTile<kIndex + 1>...};
}

void TransposeFourByFour(const float* in, int64_t in_step, float* out, int64_t out_step) {
  const hn::Full128<float> d;
  const auto r0 = hn::LoadU(d, in);
  const auto r1 = hn::LoadU(d, in + in_step);
  const auto r2 = hn::LoadU(d, in + 2 * in_step);
  const auto r3 = hn::LoadU(d, in + 3 * in_step);
  const auto low02 = hn::InterleaveLower(d, r0, r2);
  const auto low13 = hn::InterleaveLower(d, r1, r3);
  const auto high02 = hn::InterleaveUpper(d, r0, r2);
  const auto high13 = hn::InterleaveUpper(d, r1, r3);
  hn::StoreU(hn::InterleaveLower(d, low02, low13), d, out);
  hn::StoreU(hn::InterleaveUpper(d, low02, low13), d, out + out_step);
  hn::StoreU(hn::InterleaveLower(d, high02, high13), d, out + 2 * out_step);
  hn::StoreU(hn::InterleaveUpper(d, high02, high13), d, out + 3 * out_step);
}

void CopyEach(const Strided x, float* out, int64_t out_step) {
  for (int64_t column = 0; column < x.columns; ++column) {
    for (int64_t row = 0; row < x.rows; ++row) {
      out[row * out_step + column] = x.data[row * x.row_step + column * x.column_step];
    }
  }
}

// Fetches a view into the cache, a few lines at each call of Next.
class Fetcher {
 public:
  Fetcher(const Strided& x, int64_t calls)
      : x_(x.column_step == 1 ? x : x.Transposed()),
        lines_per_call_((x_.rows * ((x_.columns + kLine - 1) / kLine) + calls - 1) / calls) {}

  void Next() {
    for (int64_t left = lines_per_call_; left > 0 && row_ < x_.rows; --left) {
      __builtin_prefetch(x_.data + row_ * x_.row_step + column_, 0, 2);
      column_ += kLine;
      if (column_ < x_.columns) continue;
      column_ = 0;
      ++row_;
    }
  }

 private:
  static constexpr int64_t kLine = 16;  // Values.

  Strided x_;
  int64_t lines_per_call_;
  int64_t row_ = 0;
  int64_t column_ = 0;
};

}  // namespace

int64_t PanelWidth() { return kWidth; }

void CopyStrided(const Strided x, float* out, int64_t out_step) {
  const Tag d;
  int64_t rows = x.rows;  // The part that whole vectors cover.
  int64_t columns = x.columns;
  if (x.column_step == 1) {
    columns -= columns % kLanes;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < columns; i += kLanes) {
        hn::StoreU(hn::LoadU(d, x.data + row * x.row_step + i), d, out + row * out_step + i);
      }
    }
  } else {
    rows -= rows % 4;
    columns -= columns % 4;
    for (int64_t row = 0; row < rows; row += 4) {
      for (int64_t i = 0; i < columns; i += 4) {
        TransposeFourByFour(x.data + i * x.column_step + row, x.column_step,
                            out + row * out_step + i, out_step);
      }
    }
  }
  CopyEach(x.Columns(columns, x.columns), out + columns, out_step);
  CopyEach(x.Rows(rows, x.rows).Columns(0, columns), out + rows * out_step, out_step);
}

void MultiplyPanels(const Strided& a, const float* panels, int64_t columns, const float* bias,
                    float* out, int64_t out_step, const Strided& needed_next) {
  static constexpr auto kTileFunctions = TileFunctions(std::make_index_sequence<kTileRows>());
  const int64_t tiles = (a.rows + kTileRows - 1) / kTileRows;
  const int64_t panel_size = a.columns * kWidth;
  // With few rows the weights' way from memory is the limit, so the tiles of one panel share the
  // fetching of the next.
  const int64_t upcoming_step = (kWidth * int64_t{sizeof(float)} + tiles - 1) / tiles;
  Fetcher fetcher(needed_next, std::max<int64_t>(tiles * ((columns + kWidth - 1) / kWidth), 1));
  for (int64_t column = 0; column < columns; column += kWidth, panels += panel_size) {
    const int64_t count = std::min(kWidth, columns - column);
    std::array<float, kWidth> panel_bias = {};
    if (bias != nullptr) std::copy_n(bias + column, count, panel_bias.begin());
    const auto* upcoming = reinterpret_cast<const char*>(panels + panel_size);
    for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
      const int64_t rows = (a.rows - row) / (tiles - tile);
      fetcher.Next();
      kTileFunctions[rows - 1]({a.Rows(row, row + rows), panels, count, panel_bias.data(),
                                out + row * out_step + column, out_step,
                                upcoming + tile * a.columns * upcoming_step, upcoming_step});
      row += rows;
    }
  }
}

}  // namespace noflip::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace noflip {

HWY_EXPORT(PanelWidth);
HWY_EXPORT(CopyStrided);
HWY_EXPORT(MultiplyPanels);

int64_t PanelWidth() { return HWY_DYNAMIC_DISPATCH(PanelWidth)(); }

void CopyStrided(const Strided& x, float* out, int64_t out_step) {
  HWY_DYNAMIC_DISPATCH(CopyStrided)(x, out, out_step);
}

void MultiplyPanels(const Strided& a, const float* panels, int64_t columns, const float* bias,
                    float* out, int64_t out_step, const Strided& needed_next) {
  HWY_DYNAMIC_DISPATCH(MultiplyPanels)(a, panels, columns, bias, out, out_step, needed_next);
}

void PackPanels(const Strided& b, float* panels) {
  const int64_t width = PanelWidth();
  for (int64_t column = 0; column < b.columns; column += width, panels += width * b.rows) {
    if (column + width > b.columns) std::fill_n(panels, width * b.rows, 0.0F);
    CopyStrided(b.Columns(column, std::min(column + width, b.columns)), panels, width);
  }
}

void MultiplyStrided(const Strided& a, const Strided& b, const float* bias, float* out,
                     int64_t out_step) {
  constexpr int64_t kCachedValues = 16 << 10;
  const int64_t step = std::max<int64_t>(kCachedValues / b.rows / PanelWidth(), 1) * PanelWidth();
  thread_local hwy::AlignedVector<float> panels;
  panels.resize(std::max<size_t>(panels.size(), step * b.rows));
  for (int64_t column = 0; column < b.columns; column += step) {
    const int64_t end = std::min(column + step, b.columns);
    const Strided part = b.Columns(column, end);
    PackPanels(part, panels.data());
    MultiplyPanels(a, panels.data(), part.columns, bias == nullptr ? nullptr : bias + column,
                   out + column, out_step, b.Columns(end, std::min(end + step, b.columns)));
  }
}

}  // namespace noflip
#endif
