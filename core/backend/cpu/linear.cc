#include "core/backend/cpu/linear.h"

#include <algorithm>

#include "core/backend/cpu/panels.h"
#include "core/backend/cpu/rows.h"

namespace noflip {
namespace {

Strided Whole(const DeviceTensor& x) { return {x.floats(), x.rows, x.columns, x.columns}; }

// A block packs the right factor anew, so it needs many rows to repay that. If the factor is packed
// already, a block has so few rows that its part of the left factor stays in a core's own cache.
constexpr int64_t kBlockRows = 384;
constexpr int64_t kCachedRows = 144;

struct Block {
  int64_t row, row_end;
  int64_t column, column_end;  // `column` starts a panel.
};

// Shares out a product's result `y`, each value of which is a sum of `depth` terms.
void ForBlocks(const DeviceTensor& y, int64_t depth, int64_t block_rows, ThreadTeam& team,
               absl::FunctionRef<void(const Block&)> multiply) {
  constexpr int64_t kMinWork = 1 << 16;    // Fewer multiply-adds do not repay another thread.
  constexpr int64_t kAmpleWork = 1 << 22;  // Above this, more blocks even out the threads.
  const int64_t work = y.size() * depth;
  const int64_t panels = CountPanels(y.columns);
  const int64_t down = (y.rows + block_rows - 1) / block_rows;
  const int64_t rounds = std::clamp<int64_t>(work / down / team.threads() / kAmpleWork, 1, 4);
  const int64_t across =
      std::clamp<int64_t>(work / kMinWork, 1, std::min(panels, rounds * team.threads()));
  const auto edge = [&](int64_t i) {
    return std::min(panels * i / across * PanelWidth(), y.columns);
  };
  team.Run(down * across, [&](int64_t task) {
    const int64_t i = task / across;
    const int64_t j = task % across;
    multiply({y.rows * i / down, y.rows * (i + 1) / down, edge(j), edge(j + 1)});
  });
}

// The 32-bit lanes that a row of so many values takes. Two bf16 values share a lane.
int64_t LanesOfRow(int64_t columns, DType type) {
  return type == DType::kBFloat16 ? CountPairs(columns) : columns;
}

// Reads a panel's rows at a time, so that they are still in the cache when they are packed.
void PackWeight(const WeightReader& weights, const TensorSpec& spec, DType type, float* lanes,
                ThreadTeam& team) {
  const int64_t width = PanelWidth();
  const int64_t columns = spec.columns();
  const int64_t depth = LanesOfRow(columns, type);
  team.RunRanges(CountPanels(spec.rows()), 2, [&](int64_t begin, int64_t end) {
    thread_local std::vector<float> values;
    values.resize(std::max<size_t>(values.size(), width * columns));
    for (int64_t row = begin * width; row < end * width; row += width) {
      const int64_t rows = std::min(width, spec.rows() - row);
      weights.ReadRows(spec, row, std::span(values).first(rows * columns));
      for (int64_t i = 0; type == DType::kBFloat16 && i < rows; ++i) {
        RoundToPairs(&values[i * columns], columns, &values[i * columns]);
      }
      PackPanels(Strided{values.data(), rows, depth, columns}.Transposed(), lanes + row * depth);
    }
  });
}

DeviceTensor InPairs(const DeviceTensor& x, ThreadTeam& team, BufferPool& pool) {
  DeviceTensor pairs = pool.Allocate(x.rows, CountPairs(x.columns));
  team.RunRanges(x.rows, (64 << 10) / x.columns, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) RoundToPairs(x.row(i), x.columns, pairs.row(i));
  });
  return pairs;
}

}  // namespace

std::vector<DeviceTensor> PackWeights(const WeightReader& weights, const Layout& layout,
                                      DType precision, ThreadTeam& team, BufferPool& pool) {
  const auto packs = [](const TensorSpec& spec) { return spec.kind == TensorSpec::Kind::kMatrix; };
  const auto type_of = [&](const TensorSpec& spec) {
    return packs(spec) ? precision : DType::kFloat32;
  };
  const auto lanes_of = [&](const TensorSpec& spec) {
    return PackedSize(LanesOfRow(spec.columns(), type_of(spec)), spec.rows());
  };
  int64_t total = 0;
  for (const TensorSpec& spec : layout) total += lanes_of(spec);
  // One buffer for the whole model gets huge pages, and the next blend reuses it.
  const DeviceTensor slab = pool.Allocate(total, 1);
  std::vector<DeviceTensor> tensors;
  for (float* next = slab.floats(); const TensorSpec& spec : layout) {
    tensors.push_back({next, spec.rows(), spec.columns(), slab.owner, type_of(spec),
                       DeviceType::kCpu, packs(spec)});
    if (packs(spec)) {
      PackWeight(weights, spec, precision, next, team);
    } else {
      weights.ReadRows(spec, 0, std::span(next, ElementsOf(spec.shape)));
    }
    next += lanes_of(spec);
  }
  return tensors;
}

DeviceTensor CpuLinear(const DeviceTensor& x, const DeviceTensor& weight, const DeviceTensor& bias,
                       std::optional<Activation> activation, ThreadTeam& team, BufferPool& pool) {
  const bool pairs = weight.type == DType::kBFloat16;
  const DeviceTensor left = pairs ? InPairs(x, team, pool) : x;
  DeviceTensor y = pool.Allocate(x.rows, weight.rows);

  ForBlocks(y, x.columns, weight.packed ? kCachedRows : kBlockRows, team, [&](const Block& at) {
    const Strided rows = Whole(left).Rows(at.row, at.row_end);
    const int64_t columns = at.column_end - at.column;
    float* out = y.row(at.row) + at.column;
    if (!weight.packed) {
      MultiplyStrided(rows, Whole(weight).Rows(at.column, at.column_end).Transposed(),
                      bias.floats() + at.column, out, y.columns);
    } else {
      const float* lanes = static_cast<const float*>(weight.data);
      MultiplyPanels(rows, {lanes + at.column * left.columns, columns, pairs},
                     bias.floats() + at.column, out, y.columns);
    }
    for (int64_t i = 0; activation && i < rows.rows; ++i, out += y.columns) {
      BestRowFunctions().activate(out, nullptr, columns, *activation, out);
    }
  });
  return y;
}

DeviceTensor CpuProduct(const DeviceTensor& a, const DeviceTensor& b, ThreadTeam& team,
                        BufferPool& pool) {
  DeviceTensor y = pool.Allocate(a.rows, b.columns);
  ForBlocks(y, a.columns, kBlockRows, team, [&](const Block& at) {
    MultiplyStrided(Whole(a).Rows(at.row, at.row_end), Whole(b).Columns(at.column, at.column_end),
                    nullptr, y.row(at.row) + at.column, y.columns);
  });
  return y;
}

DeviceTensor Transpose(const DeviceTensor& x, ThreadTeam& team, BufferPool& pool) {
  constexpr int64_t kBand = 16;
  DeviceTensor y = pool.Allocate(x.columns, x.rows);
  team.RunRanges((y.rows + kBand - 1) / kBand, 4, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin * kBand; row < end * kBand; row += kBand) {
      CopyStrided(Whole(x).Transposed().Rows(row, std::min(row + kBand, y.rows)), y.row(row),
                  y.columns);
    }
  });
  return y;
}

}  // namespace noflip
