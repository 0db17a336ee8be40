#include "core/kernels/cpu/linear.h"

#include <algorithm>

#include "core/kernels/cpu/panels.h"

namespace noflip {
namespace {

Strided Whole(const Matrix& x) { return {x.data, x.rows, x.columns, x.columns}; }

struct Block {
  int64_t row, row_end;
  int64_t column, column_end;  // `column` starts a panel.
};

// Shares out a product's result `y`, each value of which is a sum of `depth` terms.
void ForBlocks(const Matrix& y, int64_t depth, ThreadTeam& team,
               absl::FunctionRef<void(const Block&)> multiply) {
  constexpr int64_t kBlockRows = 384;      // Their part of the left factor stays in the cache.
  constexpr int64_t kLeastWork = 1 << 16;  // Multiply-adds that repay a hand-over.
  constexpr int64_t kAmpleWork = 1 << 22;  // Above this, more blocks even out the threads.
  const int64_t work = y.size() * depth;
  const int64_t panels = CountPanels(y.columns);
  const int64_t down = (y.rows + kBlockRows - 1) / kBlockRows;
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

Matrix Multiply(const Strided& a, const Strided& b, const float* bias, ThreadTeam& team,
                BufferPool& pool) {
  Matrix y = pool.Allocate(a.rows, b.columns);
  ForBlocks(y, a.columns, team, [&](const Block& at) {
    MultiplyStrided(a.Rows(at.row, at.row_end), b.Columns(at.column, at.column_end),
                    bias == nullptr ? nullptr : bias + at.column, y.row(at.row) + at.column,
                    y.columns);
  });
  return y;
}

// Reads a panel's rows at a time, so that they are still in the cache when they are packed.
void PackWeight(const WeightSource& source, float* panels, ThreadTeam& team) {
  const int64_t width = PanelWidth();
  team.RunRanges(CountPanels(source.rows), 4, [&](int64_t begin, int64_t end) {
    std::vector<float> values(width * source.columns);
    for (int64_t row = begin * width; row < end * width; row += width) {
      const int64_t rows = std::min(width, source.rows - row);
      source.read(row, std::span(values).first(rows * source.columns));
      PackPanels(Strided{values.data(), rows, source.columns, source.columns}.Transposed(),
                 panels + row * source.columns);
    }
  });
}

}  // namespace

std::vector<Matrix> PackWeights(std::span<const WeightSource> sources, ThreadTeam& team,
                                BufferPool& pool) {
  const auto size_of = [](const WeightSource& source) {
    return PackedSize(source.columns, source.rows);
  };
  int64_t total = 0;
  for (const WeightSource& source : sources) total += size_of(source);
  const Matrix slab = pool.Allocate(total, 1);  // One buffer gets huge pages, and is reused whole.
  std::vector<Matrix> matrices;
  for (float* next = slab.data; const WeightSource& source : sources) {
    matrices.push_back({next, source.rows, source.columns, slab.owner, source.for_linear});
    if (source.for_linear) {
      PackWeight(source, next, team);
    } else {
      source.read(0, std::span(next, source.rows * source.columns));
    }
    next += size_of(source);
  }
  return matrices;
}

Matrix CpuLinear(const Matrix& x, const Matrix& weight, const Matrix& bias, ThreadTeam& team,
                 BufferPool& pool) {
  if (!weight.packed) return Multiply(Whole(x), Whole(weight).Transposed(), bias.data, team, pool);
  Matrix y = pool.Allocate(x.rows, weight.rows);
  ForBlocks(y, x.columns, team, [&](const Block& at) {
    MultiplyPanels(Whole(x).Rows(at.row, at.row_end), weight.row(at.column),
                   at.column_end - at.column, bias.data + at.column, y.row(at.row) + at.column,
                   y.columns);
  });
  return y;
}

Matrix CpuProduct(const Matrix& a, const Matrix& b, ThreadTeam& team, BufferPool& pool) {
  return Multiply(Whole(a), Whole(b), nullptr, team, pool);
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
