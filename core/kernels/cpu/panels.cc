#include "core/kernels/cpu/panels.h"

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <bit>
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

// With kPairs, each lane of `a` and `b` holds two bf16 values, and both products are added.
template <bool kPairs>
HWY_INLINE Vector Accumulate(Vector a, Vector b, Vector sum) {
  if constexpr (kPairs) {
    const hn::Repartition<hwy::bfloat16_t, Tag> half;
    Vector rest = All(0);
    sum =
        hn::ReorderWidenMulAccumulate(Tag(), hn::BitCast(half, a), hn::BitCast(half, b), sum, rest);
    return hn::RearrangeToOddPlusEven(sum, rest);
  } else {
    return hn::MulAdd(a, b, sum);
  }
}

template <int kRows, bool kPairs>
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
      left[row] = Accumulate<kPairs>(factor, b_left, left[row]);
      right[row] = Accumulate<kPairs>(factor, b_right, right[row]);
    }
    a += tile.a.column_step;
    upcoming += tile.upcoming_step;
  }
#pragma GCC unroll 12
  for (int row = 0; row < kRows; ++row) {
    StorePair(left[row], right[row], tile.out + row * tile.out_step, tile.columns);
  }
}

template <bool kPairs, size_t... kIndex>
constexpr auto TileFunctions(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{&MultiplyTile<kIndex + 1, kPairs>...};
}

// Copies a view of at most kLanes by kLanes whose columns are adjacent in memory.
HWY_INLINE void TransposeSquare(const Strided& x, float* out, int64_t out_step) {
  Vector lines[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    lines[i] = i < x.columns ? Lanes{0, x.rows}.Load(x.data + i * x.column_step) : All(0);
  }
  // Each perfect shuffle moves one bit of a value's line into its lane.
#pragma GCC unroll 4
  for (int round = 0; round < std::countr_zero(size_t{kLanes}); ++round) {
    Vector next[kLanes];
#pragma GCC unroll 8
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      next[2 * i] = hn::InterleaveWholeLower(Tag(), lines[i], lines[i + kLanes / 2]);
      next[2 * i + 1] = hn::InterleaveWholeUpper(Tag(), lines[i], lines[i + kLanes / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) lines[i] = next[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    if (i < x.rows) Lanes{0, x.columns}.Store(lines[i], out + i * out_step);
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

bool HasNativePairs() { return HWY_NATIVE_DOT_BF16 != 0; }

void CopyStrided(const Strided x, float* out, int64_t out_step) {
  if (x.column_step == 1) {
    for (int64_t row = 0; row < x.rows; ++row) {
      ForLanes(x.columns, [&](Lanes at) HWY_ATTR {
        at.Store(at.Load(x.data + row * x.row_step), out + row * out_step);
      });
    }
    return;
  }
  for (int64_t row = 0; row < x.rows; row += kLanes) {
    for (int64_t column = 0; column < x.columns; column += kLanes) {
      const float* from = x.data + column * x.column_step + row;
      float* to = out + row * out_step + column;
      const int64_t rows = std::min(kLanes, x.rows - row);
      const int64_t columns = std::min(kLanes, x.columns - column);
      if (rows == kLanes &&
          columns == kLanes) {  // Spelt out, so that it is compiled with no tests.
        TransposeSquare({from, kLanes, kLanes, 1, x.column_step}, to, out_step);
      } else {
        TransposeSquare({from, rows, columns, 1, x.column_step}, to, out_step);
      }
    }
  }
}

void RoundToPairs(const float* values, int64_t count, float* pairs) {
  const hn::Rebind<hwy::bfloat16_t, Tag> half;
  auto* out = reinterpret_cast<hwy::bfloat16_t*>(pairs);
  ForLanes(count, [&](Lanes at) HWY_ATTR {
    const auto rounded = hn::DemoteTo(half, at.Load(values));
    if (at.count == kLanes) return hn::StoreU(rounded, half, out + at.index);
    hn::StoreN(rounded, half, out + at.index, 2 * CountPairs(at.count));
  });
}

void MultiplyPanels(const Strided& a, const Panels& b, const float* bias, float* out,
                    int64_t out_step, const Strided& needed_next) {
  static constexpr std::make_index_sequence<kTileRows> kHeights;
  static constexpr std::array kTileFunctions = {TileFunctions<false>(kHeights),
                                                TileFunctions<true>(kHeights)};
  auto [panels, columns, pairs] = b;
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
      kTileFunctions[pairs ? 1 : 0][rows - 1](
          {a.Rows(row, row + rows), panels, count, panel_bias.data(), out + row * out_step + column,
           out_step, upcoming + tile * a.columns * upcoming_step, upcoming_step});
      row += rows;
    }
  }
}

}  // namespace noflip::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace noflip {

HWY_EXPORT(PanelWidth);
HWY_EXPORT(HasNativePairs);
HWY_EXPORT(CopyStrided);
HWY_EXPORT(RoundToPairs);
HWY_EXPORT(MultiplyPanels);

int64_t PanelWidth() { return HWY_DYNAMIC_DISPATCH(PanelWidth)(); }

void CopyStrided(const Strided& x, float* out, int64_t out_step) {
  HWY_DYNAMIC_DISPATCH(CopyStrided)(x, out, out_step);
}

bool HasNativePairs() { return HWY_DYNAMIC_DISPATCH(HasNativePairs)(); }

void RoundToPairs(const float* values, int64_t count, float* pairs) {
  HWY_DYNAMIC_DISPATCH(RoundToPairs)(values, count, pairs);
}

void MultiplyPanels(const Strided& a, const Panels& b, const float* bias, float* out,
                    int64_t out_step, const Strided& needed_next) {
  HWY_DYNAMIC_DISPATCH(MultiplyPanels)(a, b, bias, out, out_step, needed_next);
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
    MultiplyPanels(a, {panels.data(), part.columns}, bias == nullptr ? nullptr : bias + column,
                   out + column, out_step, b.Columns(end, std::min(end + step, b.columns)));
  }
}

}  // namespace noflip
#endif
