#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/embedding_dense_backward.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/gelu_backward.h>
#include <ATen/ops/native_layer_norm.h>
#include <ATen/ops/native_layer_norm_backward.h>
#include <ATen/ops/zeros.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <algorithm>
#include <cmath>

#include "core/kernels/kernels.h"

namespace noflip {
namespace {

Matrix Wrap(const at::Tensor& tensor) {
  auto owner = std::make_shared<at::Tensor>(tensor.contiguous());
  return {owner->data_ptr<float>(), owner->size(0), owner->numel() / owner->size(0), owner};
}

at::Tensor View(const Matrix& x) {
  const auto& whole = *static_cast<const at::Tensor*>(x.owner.get());
  return whole.as_strided({x.rows, x.columns}, {x.columns, 1},
                          whole.storage_offset() + (x.data - whole.data_ptr<float>()));
}

at::Tensor Flat(const Matrix& x) { return View(x).flatten(); }

template <typename Number>
at::Tensor ToDevice(std::span<const Number> values, at::Device device) {
  const at::Tensor host = at::empty({std::ssize(values)}, at::dtype<Number>());
  std::ranges::copy(values, host.data_ptr<Number>());
  return host.to(device);
}

// 0 or the dropout's scale, for each of `columns` columns of each of `rows`.
at::Tensor DropFactors(const Dropout& dropout, const at::Tensor& rows, int64_t columns) {
  constexpr int64_t kLowBits = 0xffffffff;
  at::Tensor x = rows.unsqueeze(-1) * int64_t{Dropout::kRowStep} +
                 at::arange(columns, rows.options()) + int64_t{dropout.key};
  x = x.bitwise_and(kLowBits);
  for (int round = 0; round < 2; ++round) {
    x = (x.bitwise_xor(x.bitwise_right_shift(16)) * int64_t{Dropout::kMixer}).bitwise_and(kLowBits);
  }
  return x.bitwise_right_shift(8).ge(int64_t{dropout.threshold()}).to(at::kFloat) * dropout.scale();
}

// Moves between packed rows and [text, head, token, width], padded to the longest text.
struct Padding {
  Padding(const std::vector<int64_t>& starts, int64_t head_count, at::Device device)
      : heads(head_count) {
    int64_t longest = 0;
    for (size_t i = 1; i < starts.size(); ++i)
      longest = std::max(longest, starts[i] - starts[i - 1]);
    std::vector<int64_t> packed_places;
    for (int64_t text = 0; text + 1 < std::ssize(starts); ++text) {
      for (int64_t i = 0; i < starts[text + 1] - starts[text]; ++i) {
        packed_places.push_back(text * longest + i);
      }
    }
    places = ToDevice<int64_t>(packed_places, device);
    const at::Tensor bounds = ToDevice<int64_t>(starts, device).unsqueeze(1);
    rows = bounds.slice(0, 0, -1) + at::arange(longest, bounds.options());
    beyond = rows.ge(bounds.slice(0, 1));
  }

  at::Tensor Pad(const Matrix& x) const {
    const at::Tensor padded = View(x).new_zeros({rows.numel(), x.columns});
    padded.index_copy_(0, places, View(x));
    return padded.view({rows.size(0), rows.size(1), heads, -1}).transpose(1, 2);
  }
  Matrix Unpad(const at::Tensor& x) const {
    return Wrap(x.transpose(1, 2).reshape({rows.numel(), -1}).index_select(0, places));
  }

  int64_t heads;
  at::Tensor places;  // Of each packed row among the padded ones.
  at::Tensor rows;    // [text, token]: its packed row.
  at::Tensor beyond;  // [text, token]: whether it is padding.
};

// What the forward and backward passes of attention both compute.
struct PaddedAttention {
  PaddedAttention(const AttentionInputs& x, const AttentionPlan& plan, at::Device device)
      : by_query(plan.query_starts, plan.heads, device),
        by_key(plan.key_starts, plan.heads, device),
        queries(by_query.Pad(x.queries)),
        keys(by_key.Pad(x.keys)),
        values(by_key.Pad(x.values)),
        scale(1 / std::sqrt(static_cast<double>(queries.size(3)))) {
    const at::Tensor scores = queries.matmul(keys.mT()) * scale;
    probabilities = scores.masked_fill(by_key.beyond.unsqueeze(1).unsqueeze(1), -1e30).softmax(-1);
    kept = probabilities;
    if (!plan.dropout.active()) return;
    const at::Tensor head = at::arange(plan.heads, by_query.rows.options()).view({1, -1, 1});
    kept = kept *
           DropFactors(plan.dropout, by_query.rows.unsqueeze(1) * plan.heads + head, keys.size(2));
  }

  Padding by_query, by_key;
  at::Tensor queries, keys, values;
  double scale;
  at::Tensor probabilities, kept;
};

class AtenKernels final : public Kernels {
 public:
  AtenKernels(const std::string& device, Precision precision)
      : device_(device),
        for_training_(precision == Precision::kBf16 ? at::kBFloat16 : at::kFloat),
        for_serving_(precision == Precision::kFp16 ? at::kHalf : for_training_) {}

  std::optional<size_t> FreeBytes() const override {
    if (device_.is_cpu()) return std::nullopt;
    Zeros(1, 1);  // The allocator starts with its first use.
    return c10::getDeviceAllocator(device_.type())->getMemoryInfo(device_.index()).first;
  }

  Matrix Zeros(int64_t rows, int64_t columns) const override {
    return Wrap(at::zeros({rows, columns}, at::dtype<float>().device(device_)));
  }
  Matrix Upload(std::span<const float> values, int64_t columns) const override {
    return Wrap(ToDevice(values, device_).view({-1, columns}));
  }
  std::vector<float> Download(const Matrix& x) const override {
    const at::Tensor host = View(x).cpu();
    return {host.data_ptr<float>(), host.data_ptr<float>() + x.size()};
  }
  std::vector<Matrix> Prepare(std::span<const WeightSource> sources) const override {
    std::vector<Matrix> matrices;
    for (const WeightSource& source : sources) {
      std::vector<float> values(source.rows * source.columns);
      source.read(0, values);
      Matrix& matrix = matrices.emplace_back(Upload(values, source.columns));
      if (!source.for_linear || for_serving_ == at::kFloat) continue;
      const auto half = std::make_shared<at::Tensor>(View(matrix).to(for_serving_));
      matrix = {static_cast<float*>(half->data_ptr()), source.rows, source.columns, half,
                Matrix::Layout::kHalf};
    }
    return matrices;
  }

  Matrix Linear(const Matrix& x, const Matrix& weight, const Matrix& bias) const override {
    const at::Tensor factor = weight.layout == Matrix::Layout::kHalf
                                  ? *static_cast<const at::Tensor*>(weight.owner.get())
                                  : Factor(weight);
    if (factor.scalar_type() == at::kFloat) return Wrap(at::addmm(Flat(bias), View(x), factor.t()));
    return Wrap(View(x).to(factor.scalar_type()).mm(factor.t()) + Flat(bias));
  }
  Matrix LinearInputBackward(const Matrix& weight, const Matrix& dy) const override {
    return Wrap(Factor(dy).mm(Factor(weight)).to(at::kFloat));
  }
  Matrix LinearWeightBackward(const Matrix& x, const Matrix& dy) const override {
    return Wrap(Factor(dy).t().mm(Factor(x)).to(at::kFloat));
  }

  Matrix Norm(const Matrix& x, const Matrix& weight, const Matrix& bias,
              float epsilon) const override {
    return Wrap(std::get<0>(
        at::native_layer_norm(View(x), {x.columns}, Flat(weight), Flat(bias), epsilon)));
  }
  AffineGradients NormBackward(const Matrix& x, const Matrix& weight, float epsilon,
                               const Matrix& dy) const override {
    const auto [y, mean, inverse] = at::native_layer_norm(View(x), {x.columns}, {}, {}, epsilon);
    const at::Tensor dx = std::get<0>(at::native_layer_norm_backward(
        View(dy), View(x), {x.columns}, mean, inverse, Flat(weight), {}, {true, false, false}));
    return {Wrap(dx), Wrap((View(dy) * y).sum(0)), Wrap(View(dy).sum(0))};
  }

  Matrix Attend(const AttentionInputs& x, const AttentionPlan& plan) const override {
    const PaddedAttention a(x, plan, device_);
    return a.by_query.Unpad(a.kept.matmul(a.values));
  }
  AttentionInputs AttendBackward(const AttentionInputs& x, const AttentionPlan& plan,
                                 const Matrix& dy) const override {
    const PaddedAttention a(x, plan, device_);
    const at::Tensor padded_dy = a.by_query.Pad(dy);
    const at::Tensor weighted = padded_dy.matmul(a.values.mT()) * a.kept;
    const at::Tensor dscores = (weighted - a.probabilities * weighted.sum(-1, true)) * a.scale;
    return {a.by_query.Unpad(dscores.matmul(a.keys)),
            a.by_key.Unpad(dscores.mT().matmul(a.queries)),
            a.by_key.Unpad(a.kept.mT().matmul(padded_dy))};
  }

  Matrix Activate(const Matrix& x, Activation activation) const override {
    if (activation == Activation::kGelu) return Wrap(at::gelu(View(x)));
    return Wrap(activation == Activation::kRelu ? View(x).relu() : View(x).tanh());
  }
  Matrix ActivateBackward(const Matrix& x, Activation activation, const Matrix& dy) const override {
    if (activation == Activation::kGelu) return Wrap(at::gelu_backward(View(dy), View(x)));
    if (activation == Activation::kRelu) return Wrap(View(dy) * View(x).gt(0));
    return Wrap(View(dy) - View(dy) * View(x).tanh().square());
  }

  Matrix Gather(const Matrix& table, std::span<const int64_t> rows) const override {
    return Wrap(View(table).index_select(0, ToDevice(rows, device_)));
  }
  Matrix GatherBackward(int64_t table_rows, std::span<const int64_t> rows,
                        const Matrix& dy) const override {
    return Wrap(at::embedding_dense_backward(View(dy), ToDevice(rows, device_), table_rows,
                                             /*padding_idx=*/-1, /*scale_grad_by_freq=*/false));
  }

  Matrix Drop(const Matrix& x, const Dropout& dropout) const override {
    const at::Tensor rows = at::arange(x.rows, at::dtype<int64_t>().device(device_));
    return Wrap(View(x) * DropFactors(dropout, rows, x.columns));
  }
  Matrix Add(const Matrix& a, const Matrix& b) const override { return Wrap(View(a) + View(b)); }
  Matrix Subtract(const Matrix& a, const Matrix& b) const override {
    return Wrap(View(a) - View(b));
  }
  Matrix Multiply(const Matrix& a, const Matrix& b) const override {
    return Wrap(View(a) * View(b).view({-1, a.columns}));
  }
  Matrix SumRows(const Matrix& x) const override { return Wrap(View(x).sum(0)); }
  double SumOfSquares(std::span<const Matrix> matrices) const override {
    const at::Tensor sum = at::zeros({}, at::dtype<double>().device(device_));
    for (const Matrix& x : matrices) sum.add_(View(x).square().sum());
    return sum.item<double>();
  }

  void Overwrite(const Matrix& x, std::span<const float> values) const override {
    Flat(x).copy_(ToDevice(values, device_));
  }
  void MoveTowards(const Matrix& x, const Matrix& target, float share) const override {
    View(x).lerp_(View(target), share);
  }
  void AddProduct(const Matrix& x, const Matrix& a, const Matrix& b, float scale) const override {
    View(x).addcmul_(View(a), View(b), scale);
  }
  void AdamW(const Matrix& weight, const Matrix& gradient, const Matrix& first,
             const Matrix& second, const AdamStep& step) const override {
    const at::Tensor g = View(gradient) * step.gradient_scale;
    View(first).lerp_(g, 1 - step.beta1);
    View(second).lerp_(g.square(), 1 - step.beta2);
    const at::Tensor root = View(second).sqrt().mul_(step.second_correction).add_(step.epsilon);
    View(weight).mul_(step.decay).addcdiv_(View(first), root, -step.step_size);
  }

 private:
  at::Tensor Factor(const Matrix& x) const { return View(x).to(for_training_); }

  at::Device device_;
  at::ScalarType for_training_;
  at::ScalarType for_serving_;
};

}  // namespace

std::shared_ptr<const Kernels> MakeAtenKernels(const std::string& device, Precision precision) {
  return std::make_shared<const AtenKernels>(device, precision);
}

int CountCudaDevices() { return at::hasCUDA() ? at::detail::getCUDAHooks().deviceCount() : 0; }

}  // namespace noflip
