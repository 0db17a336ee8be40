#include "core/kernels/cpu/linear.h"

#include <algorithm>

#include "core/kernels/cpu/panels.h"
#include "core/kernels/cpu/rows.h"

namespace noflip {
namespace {

Strided Whole(const Matrix& x) { return {x.data, x.rows, x.columns, x.columns}; }

// Each block packs the right factor anew, unless that is packed already. Then blocks can be so low
// that their part of the left factor stays in a core's own cache.
constexpr int64_t kBlockRows = 384;
constexpr int64_t kCachedRows = 144;

struct Block {
  int64_t row, row_end;
  int64_t column, column_end;  // `column` starts a panel.
};

// Shares out a product's result `y`, each value of which is a sum of `depth` terms.
void ForBlocks(const Matrix& y, int64_t depth, int64_t block_rows, ThreadTeam& team,
               absl::FunctionRef<void(const Block&)> multiply) {
  constexpr int64_t kLeastWork = 1 << 16;  // Multiply-adds that repay a hand-over.
  constexpr int64_t kAmpleWork = 1 << 22;  // Above this, more blocks even out the threads.
  const int64_t work = y.size() * depth;
  const int64_t panels = CountPanels(y.columns);
  const int64_t down = (y.rows + block_rows - 1) / block_rows;
  const int64_t rounds = std::clamp<int64_t>(work / down / team.threads() / kAmpleWork, 1, 4);
  const int64_t across =
      std::clamp<int64_t>(work / kLeastWork, 1, std::min(panels, rounds * team.threads()));
  const auto edge = [&](int64_t i) {
    return std::min(panels * i / across * PanelWidth(), y.columns);
  };
  team.Run(down * across, [&](int64_t task) {
    const int64_t i = task / across;
    const int64_t j = task % across;
    multiply({y.rows * i / down, y.rows * (i + 1) / down, edge(j), edge(j + 1)});
  });
}

// The floats that a row of so many values takes.
int64_t Depth(int64_t columns, Matrix::Layout layout) {
  return layout == Matrix::Layout::kHalf ? CountPairs(columns) : columns;
}

// Reads a panel's rows at a time, so that they are still in the cache when they are packed.
void PackWeight(const WeightSource& source, const Matrix& packed, ThreadTeam& team) {
  const int64_t width = PanelWidth();
  const int64_t depth = Depth(source.columns, packed.layout);
  team.RunRanges(CountPanels(source.rows), 2, [&](int64_t begin, int64_t end) {
    thread_local std::vector<float> values;
    values.resize(std::max<size_t>(values.size(), width * source.columns));
    for (int64_t row = begin * width; row < end * width; row += width) {
      const int64_t rows = std::min(width, source.rows - row);
      source.read(row, std::span(values).first(rows * source.columns));
      for (int64_t i = 0; packed.layout == Matrix::Layout::kHalf && i < rows; ++i) {
        RoundToPairs(&values[i * source.columns], source.columns, &values[i * source.columns]);
      }
      PackPanels(Strided{values.data(), rows, depth, source.columns}.Transposed(),
                 packed.data + row * depth);
    }
  });
}

Matrix InPairs(const Matrix& x, ThreadTeam& team, BufferPool& pool) {
  Matrix pairs = pool.Allocate(x.rows, CountPairs(x.columns));
  team.RunRanges(x.rows, (64 << 10) / x.columns, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) RoundToPairs(x.row(i), x.columns, pairs.row(i));
  });
  return pairs;
}

}  // namespace

std::vector<Matrix> PackWeights(std::span<const WeightSource> sources, Matrix::Layout layout,
                                ThreadTeam& team, BufferPool& pool) {
  const auto size_of = [&](const WeightSource& source) {
    return PackedSize(source.for_linear ? Depth(source.columns, layout) : source.columns,
                      source.rows);
  };
  int64_t total = 0;
  for (const WeightSource& source : sources) total += size_of(source);
  const Matrix slab = pool.Allocate(total, 1);  // One buffer gets huge pages, and is reused whole.
  std::vector<Matrix> matrices;
  for (float* next = slab.data; const WeightSource& source : sources) {
    matrices.push_back({next, source.rows, source.columns, slab.owner});
    if (source.for_linear) {
      matrices.back().layout = layout;
      PackWeight(source, matrices.back(), team);
    } else {
      source.read(0, std::span(next, source.rows * source.columns));
    }
    next += size_of(source);
  }
  return matrices;
}

Matrix CpuLinear(const Matrix& x, const Matrix& weight, const Matrix& bias,
                 std::optional<Activation> activation, ThreadTeam& team, BufferPool& pool) {
  const bool pairs = weight.layout == Matrix::Layout::kHalf;
  const Matrix left = pairs ? InPairs(x, team, pool) : x;
  Matrix y = pool.Allocate(x.rows, weight.rows);
  const bool packed = weight.layout != Matrix::Layout::kPlain;
  ForBlocks(y, x.columns, packed ? kCachedRows : kBlockRows, team, [&](const Block& at) {
    const Strided rows = Whole(left).Rows(at.row, at.row_end);
    const int64_t columns = at.column_end - at.column;
    float* out = y.row(at.row) + at.column;
    if (!packed) {
      MultiplyStrided(rows, Whole(weight).Rows(at.column, at.column_end).Transposed(),
                      bias.data + at.column, out, y.columns);
    } else {
      MultiplyPanels(rows, {weight.data + at.column * left.columns, columns, pairs},
                     bias.data + at.column, out, y.columns);
    }
    for (int64_t i = 0; activation && i < rows.rows; ++i, out += y.columns) {
      BestRowFunctions().activate(out, nullptr, columns, *activation, out);
    }
  });
  return y;
}

Matrix CpuProduct(const Matrix& a, const Matrix& b, ThreadTeam& team, BufferPool& pool) {
  Matrix y = pool.Allocate(a.rows, b.columns);
  ForBlocks(y, a.columns, kBlockRows, team, [&](const Block& at) {
    MultiplyStrided(Whole(a).Rows(at.row, at.row_end), Whole(b).Columns(at.column, at.column_end),
                    nullptr, y.row(at.row) + at.column, y.columns);
  });
  return y;
}

Matrix Transpose(const Matrix& x, ThreadTeam& team, BufferPool& pool) {
  constexpr int64_t kBand = 16;
  Matrix y = pool.Allocate(x.columns, x.rows);
  team.RunRanges((y.rows + kBand - 1) / kBand, 4, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin * kBand; row < end * kBand; row += kBand) {
      CopyStrided(Whole(x).Transposed().Rows(row, std::min(row + kBand, y.rows)), y.row(row),
                  y.columns);
    }
  });
  return y;
}

}  // namespace noflip
