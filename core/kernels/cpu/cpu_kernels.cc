#include <algorithm>
#include <numeric>

#include "core/kernels/cpu/attention.h"
#include "core/kernels/cpu/buffer_pool.h"
#include "core/kernels/cpu/linear.h"
#include "core/kernels/cpu/panels.h"
#include "core/kernels/cpu/rows.h"
#include "core/kernels/cpu/thread_team.h"
#include "core/kernels/kernels.h"

namespace noflip {
namespace {

// Room for the activations and gradients of a base-size step, or for three blends of that size.
constexpr size_t kMaxIdleBytes = size_t{1} << 30;
// The fewest values worth handing to another thread.
constexpr int64_t kGrain = 4096;
// From here on, a thread gains more by keeping its tokens' states in its own cache than it loses by
// reading all the weights.
constexpr int64_t kLeastTokensAlone = 24;

class CpuKernels final : public Kernels {
 public:
  CpuKernels(int threads, Precision precision)
      : layout_(precision == Precision::kFp32 ? Matrix::Layout::kPacked : Matrix::Layout::kHalf),
        team_(threads) {}

  int64_t PassesAtOnce(int64_t tokens) const override {
    return tokens >= kLeastTokensAlone * team_.threads() ? team_.threads() : 1;
  }
  void RunPasses(int64_t count, absl::FunctionRef<void(int64_t)> pass) const override {
    team_.RunLong(count, pass);
  }

  Matrix Zeros(int64_t rows, int64_t columns) const override {
    Matrix y = pool_->Allocate(rows, columns);
    ForValues(y, [&](int64_t at, int64_t size) { std::fill_n(y.data + at, size, 0.0F); });
    return y;
  }
  Matrix Upload(std::span<const float> values, int64_t columns) const override {
    Matrix y = pool_->Allocate(std::ssize(values) / columns, columns);
    std::ranges::copy(values, y.data);
    return y;
  }
  std::vector<float> Download(const Matrix& x) const override {
    return {x.data, x.data + x.size()};
  }
  std::vector<Matrix> Prepare(std::span<const WeightSource> sources) const override {
    return PackWeights(sources, layout_, team_, *pool_);
  }

  Matrix Linear(const Matrix& x, const Matrix& weight, const Matrix& bias) const override {
    return CpuLinear(x, weight, bias, std::nullopt, team_, *pool_);
  }
  Matrix LinearThenActivate(const Matrix& x, const Matrix& weight, const Matrix& bias,
                            Activation activation) const override {
    return CpuLinear(x, weight, bias, activation, team_, *pool_);
  }
  Matrix LinearInputBackward(const Matrix& weight, const Matrix& dy) const override {
    return CpuProduct(dy, weight, team_, *pool_);
  }
  Matrix LinearWeightBackward(const Matrix& x, const Matrix& dy) const override {
    return CpuProduct(Transpose(dy, team_, *pool_), x, team_, *pool_);
  }

  Matrix Norm(const Matrix& x, const Matrix& weight, const Matrix& bias,
              float epsilon) const override {
    return MapRows(x, [&](int64_t row, float* y) {
      functions_.norm(x.row(row), weight.data, bias.data, x.columns, epsilon, y);
    });
  }
  AffineGradients NormBackward(const Matrix& x, const Matrix& weight, float epsilon,
                               const Matrix& dy) const override {
    const Matrix shares = pool_->Allocate(x.rows, x.columns);
    const Matrix dx = MapRows(x, [&](int64_t row, float* y) {
      functions_.norm_backward(x.row(row), weight.data, dy.row(row), x.columns, epsilon, y,
                               shares.row(row));
    });
    return {dx, SumRows(shares), SumRows(dy)};
  }

  Matrix Attend(const AttentionInputs& x, const AttentionPlan& plan) const override {
    return CpuAttend(x, plan, team_, *pool_);
  }
  AttentionInputs AttendBackward(const AttentionInputs& x, const AttentionPlan& plan,
                                 const Matrix& dy) const override {
    return CpuAttendBackward(x, plan, dy, team_, *pool_);
  }

  Matrix Activate(const Matrix& x, Activation activation) const override {
    return MapRows(x, [&](int64_t row, float* y) {
      functions_.activate(x.row(row), nullptr, x.columns, activation, y);
    });
  }
  Matrix ActivateBackward(const Matrix& x, Activation activation, const Matrix& dy) const override {
    return MapRows(x, [&](int64_t row, float* y) {
      functions_.activate(x.row(row), dy.row(row), x.columns, activation, y);
    });
  }

  Matrix Gather(const Matrix& table, std::span<const int64_t> rows) const override {
    return MapRows({.rows = std::ssize(rows), .columns = table.columns},
                   [&](int64_t i, float* y) { std::copy_n(table.row(rows[i]), table.columns, y); });
  }
  Matrix GatherBackward(int64_t table_rows, std::span<const int64_t> rows,
                        const Matrix& dy) const override {
    Matrix sums = Zeros(table_rows, dy.columns);
    for (int64_t i = 0; i < dy.rows; ++i) {
      functions_.add(sums.row(rows[i]), dy.row(i), dy.columns, sums.row(rows[i]));
    }
    return sums;
  }

  Matrix Drop(const Matrix& x, const Dropout& dropout) const override {
    return MapRows(
        x, [&](int64_t row, float* y) { functions_.drop(x.row(row), x.columns, dropout, row, y); });
  }
  Matrix Add(const Matrix& a, const Matrix& b) const override {
    Matrix y = pool_->Allocate(a.rows, a.columns);
    ForValues(y, [&](int64_t at, int64_t size) {
      functions_.add(a.data + at, b.data + at, size, y.data + at);
    });
    return y;
  }
  Matrix Subtract(const Matrix& a, const Matrix& b) const override {
    Matrix y = pool_->Allocate(a.rows, a.columns);
    ForValues(y, [&](int64_t at, int64_t size) {
      functions_.subtract(a.data + at, b.data + at, size, y.data + at);
    });
    return y;
  }
  Matrix Multiply(const Matrix& a, const Matrix& b) const override {
    const int64_t step = b.size() == a.size() ? a.columns : 0;
    return MapRows(a, [&](int64_t row, float* y) {
      functions_.multiply(a.row(row), b.data + row * step, a.columns, y);
    });
  }
  Matrix SumRows(const Matrix& x) const override {
    Matrix sums = Zeros(x.columns, 1);
    for (int64_t row = 0; row < x.rows; ++row) {
      functions_.add(sums.data, x.row(row), x.columns, sums.data);
    }
    return sums;
  }
  double SumOfSquares(std::span<const Matrix> matrices) const override {
    std::vector<double> sums(matrices.size());
    team_.Run(std::ssize(matrices), [&](int64_t i) {
      const Matrix& x = matrices[i];
      double sum = 0;
      for (int64_t at = 0; at < x.size(); at += kGrain) {
        sum += functions_.sum_of_squares(x.data + at, std::min(kGrain, x.size() - at));
      }
      sums[i] = sum;
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void Overwrite(const Matrix& x, std::span<const float> values) const override {
    std::ranges::copy(values, x.data);
  }
  void MoveTowards(const Matrix& x, const Matrix& target, float share) const override {
    ForValues(x, [&](int64_t at, int64_t size) {
      functions_.move_towards(x.data + at, target.data + at, size, share);
    });
  }
  void AddProduct(const Matrix& x, const Matrix& a, const Matrix& b, float scale) const override {
    ForValues(x, [&](int64_t at, int64_t size) {
      functions_.add_product(x.data + at, a.data + at, b.data + at, size, scale);
    });
  }
  void AdamW(const Matrix& weight, const Matrix& gradient, const Matrix& first,
             const Matrix& second, const AdamStep& step) const override {
    ForValues(weight, [&](int64_t at, int64_t size) {
      functions_.adam_w(weight.data + at, gradient.data + at, first.data + at, second.data + at,
                        size, step);
    });
  }

 private:
  // A matrix of the shape of `like`, each row of which `fill` writes.
  Matrix MapRows(const Matrix& like, absl::FunctionRef<void(int64_t row, float* y)> fill) const {
    Matrix y = pool_->Allocate(like.rows, like.columns);
    team_.RunRanges(y.rows, kGrain / y.columns, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) fill(row, y.row(row));
    });
    return y;
  }

  // For elementwise work, whose results do not depend on where the ranges are cut.
  void ForValues(const Matrix& x, absl::FunctionRef<void(int64_t at, int64_t size)> visit) const {
    team_.RunRanges(x.size(), 4 * kGrain,
                    [&](int64_t begin, int64_t end) { visit(begin, end - begin); });
  }

  const Matrix::Layout layout_;
  const RowFunctions& functions_ = BestRowFunctions();
  const std::shared_ptr<BufferPool> pool_ = std::make_shared<BufferPool>(kMaxIdleBytes);
  mutable ThreadTeam team_;
};

}  // namespace

std::shared_ptr<const Kernels> MakeCpuKernels(int threads, Precision precision) {
  return std::make_shared<const CpuKernels>(threads, precision);
}

bool CpuHasBf16() { return HasNativePairs(); }

}  // namespace noflip
