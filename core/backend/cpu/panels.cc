#include "core/backend/cpu/panels.h"

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/backend/cpu/panels.cc"
#include <hwy/foreach_target.h>  // Compiles this file once for each instruction set.
// After foreach_target.h:
#include "core/backend/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace noflip::HWY_NAMESPACE {
namespace {

// A tile keeps its sums in registers, of which x86 has 16 before AVX-512 and others have 32.
constexpr int kTileRows = 6;
constexpr int kTileVectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
constexpr int64_t kWidth = kTileVectors * kLanes;

struct Tile {
  Strided a;
  const float* panel;
  int64_t columns;
  const float* start;  // What the sums start from, in rows that lie `start_step` apart.
  int64_t start_step;
  float* out;
  int64_t out_step;
  const char* upcoming;  // Fetched into the cache meanwhile, `upcoming_step` bytes at each step.
  int64_t upcoming_step;
};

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

template <int kRows, int kVectors, bool kPairs>
void MultiplyTile(const Tile& given) {
  const Tile tile = given;  // No store can change a copy, so its fields stay in registers.
  const auto place = [&](int64_t i) HWY_ATTR {
    return Lanes{i * kLanes, i + 1 < kVectors ? kLanes : tile.columns - i * kLanes};
  };
  Vector sums[kRows][kVectors];
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) {
      sums[row][i] = place(i).Load(tile.start + row * tile.start_step);
      hwy::Prefetch(tile.out + row * tile.out_step + i * kLanes);
    }
  }
  const float* a = tile.a.data;
  const char* upcoming = tile.upcoming;
  const float* const end = tile.panel + tile.a.columns * kVectors * kLanes;
  for (const float* b = tile.panel; b != end; b += kVectors * kLanes) {
    Vector factors[kVectors];
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) factors[i] = hn::LoadU(Tag(), b + i * kLanes);
    __builtin_prefetch(upcoming, 0, 2);
    __builtin_prefetch(upcoming + tile.upcoming_step / 2, 0, 2);
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      const Vector factor = All(a[row * tile.a.row_step]);
#pragma GCC unroll 4
      for (int i = 0; i < kVectors; ++i) {
        sums[row][i] = Accumulate<kPairs>(factor, factors[i], sums[row][i]);
      }
    }
    a += tile.a.column_step;
    upcoming += tile.upcoming_step;
  }
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) place(i).Store(sums[row][i], tile.out + row * tile.out_step);
  }
}

// By the number of vectors, and then of rows.
template <bool kPairs, size_t... kIndex>
constexpr auto TileFunctions(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{&MultiplyTile<kIndex % kTileRows + 1, kIndex / kTileRows + 1, kPairs>...};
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

int64_t PaddedColumns(int64_t columns) { return (columns + kLanes - 1) / kLanes * kLanes; }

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
  static constexpr std::make_index_sequence<size_t{kTileRows} * kTileVectors> kShapes;
  static constexpr std::array kTileFunctions = {TileFunctions<false>(kShapes),
                                                TileFunctions<true>(kShapes)};
  static constexpr std::array<float, kWidth> kZeros = {};
  const int64_t tiles = (a.rows + kTileRows - 1) / kTileRows;
  if (tiles == 0) return;
  // With few rows the weights' way from memory is the limit, so the tiles of one part share the
  // fetching of the next.
  const int64_t upcoming_step = (kWidth * int64_t{sizeof(float)} + tiles - 1) / tiles;
  const bool few = a.rows <= 64;
  // The depth is taken in parts that stay in a core's own caches. The sums wait in `out`.
  const int64_t depth = std::min<int64_t>(few ? 128 : 768, a.columns);
  const int64_t parts = (a.columns + depth - 1) / depth;
  const int64_t panels = (b.columns + kWidth - 1) / kWidth;
  Fetcher fetcher(needed_next, std::max<int64_t>(tiles * parts * panels, 1));
  for (int64_t step = 0; step < parts * panels; ++step) {
    const int64_t first = (few ? step % parts : step / panels) * depth;
    const int64_t column = (few ? step / parts : step % panels) * kWidth;
    const Strided part = a.Columns(first, std::min(first + depth, a.columns));
    const int64_t count = std::min(kWidth, b.columns - column);
    const int64_t vectors = (count + kLanes - 1) / kLanes;
    const float* panel = b.data + column * a.columns + first * vectors * kLanes;
    const float* start = bias == nullptr ? kZeros.data() : bias + column;
    const auto* upcoming =
        reinterpret_cast<const char*>(panel + kWidth * (few ? part.columns : a.columns));
    for (int64_t row = 0, tile = 0; tile < tiles; ++tile) {
      const int64_t rows = (a.rows - row) / (tiles - tile);
      float* sums = out + row * out_step + column;
      fetcher.Next();
      kTileFunctions[b.pairs ? 1 : 0][(vectors - 1) * kTileRows + rows - 1](
          {part.Rows(row, row + rows), panel, count, first == 0 ? start : sums,
           first == 0 ? 0 : out_step, sums, out_step,
           upcoming + tile * part.columns * upcoming_step, upcoming_step});
      row += rows;
    }
  }
}

}  // namespace noflip::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace noflip {

HWY_EXPORT(PanelWidth);
HWY_EXPORT(PaddedColumns);
HWY_EXPORT(HasNativePairs);
HWY_EXPORT(CopyStrided);
HWY_EXPORT(RoundToPairs);
HWY_EXPORT(MultiplyPanels);

int64_t PanelWidth() { return HWY_DYNAMIC_DISPATCH(PanelWidth)(); }

int64_t PaddedColumns(int64_t columns) { return HWY_DYNAMIC_DISPATCH(PaddedColumns)(columns); }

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
    const Strided part = b.Columns(column, std::min(column + width, b.columns));
    const int64_t padded = PaddedColumns(part.columns);
    if (padded > part.columns) std::fill_n(panels, padded * b.rows, 0.0F);
    CopyStrided(part, panels, padded);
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
