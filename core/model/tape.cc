#include "core/model/tape.h"

#include <utility>

namespace noflip {

Tape::Tape(const Kernels& kernels, std::function<void()> yield,
           std::optional<uint32_t> training_seed)
    : kernels_(kernels),
      yield_(std::move(yield)),
      training_(training_seed.has_value()),
      random_(training_seed.value_or(0)) {}

template <typename Pass>
Value Tape::Remember(Matrix y, Pass backward) {
  Yield();
  if (!training_) return {std::move(y)};
  auto dy = std::make_shared<Matrix>();
  steps_.emplace_back([dy, backward = std::move(backward)] {
    if (!dy->empty()) backward(*dy);
  });
  return {std::move(y), std::move(dy)};
}

// Never in place: both inputs of Add hold the same gradient.
void Tape::AddGradient(const Value& x, const Matrix& gradient) const {
  if (x.gradient == nullptr) return;
  *x.gradient = x.gradient->empty() ? gradient : kernels_.Add(*x.gradient, gradient);
}

Dropout Tape::NextDropout(double rate) {
  if (!training_) return {};
  random_ = random_ * 6364136223846793005 + 1442695040888963407;  // Knuth's linear congruence.
  return {rate, static_cast<uint32_t>(random_ >> 32)};
}

Value Tape::Linear(const Value& x, const Value& weight, const Value& bias) {
  Matrix y = kernels_.Linear(x.matrix, weight.matrix, bias.matrix);
  return Remember(std::move(y), [=, this](const Matrix& dy) {
    AddGradient(x, kernels_.LinearInputBackward(weight.matrix, dy));
    Yield();
    if (weight.gradient) AddGradient(weight, kernels_.LinearWeightBackward(x.matrix, dy));
    if (bias.gradient) AddGradient(bias, kernels_.SumRows(dy));
  });
}

Value Tape::LinearThenActivate(const Value& x, const Value& weight, const Value& bias,
                               Activation activation) {
  if (training_) return Activate(Linear(x, weight, bias), activation);
  Yield();
  return {kernels_.LinearThenActivate(x.matrix, weight.matrix, bias.matrix, activation)};
}

Value Tape::Norm(const Value& x, const Value& weight, const Value& bias, double epsilon) {
  const auto floor = static_cast<float>(epsilon);
  Matrix y = kernels_.Norm(x.matrix, weight.matrix, bias.matrix, floor);
  return Remember(std::move(y), [=, this](const Matrix& dy) {
    const AffineGradients gradients = kernels_.NormBackward(x.matrix, weight.matrix, floor, dy);
    AddGradient(x, gradients.input);
    AddGradient(weight, gradients.weight);
    AddGradient(bias, gradients.bias);
  });
}

Value Tape::Attend(const Value& queries, const Value& keys, const Value& values,
                   AttentionPlan plan) {
  plan.dropout = NextDropout(plan.dropout.rate);
  const AttentionInputs inputs = {queries.matrix, keys.matrix, values.matrix};
  Matrix y = kernels_.Attend(inputs, plan);
  return Remember(std::move(y), [=, this, plan = std::move(plan)](const Matrix& dy) {
    const AttentionInputs gradients = kernels_.AttendBackward(inputs, plan, dy);
    AddGradient(queries, gradients.queries);
    AddGradient(keys, gradients.keys);
    AddGradient(values, gradients.values);
  });
}

Value Tape::Activate(const Value& x, Activation activation) {
  return Remember(kernels_.Activate(x.matrix, activation), [=, this](const Matrix& dy) {
    AddGradient(x, kernels_.ActivateBackward(x.matrix, activation, dy));
  });
}

Value Tape::Gather(const Value& table, std::vector<int64_t> rows) {
  Matrix y = kernels_.Gather(table.matrix, rows);
  return Remember(std::move(y), [this, table, rows = std::move(rows)](const Matrix& dy) {
    if (table.gradient) AddGradient(table, kernels_.GatherBackward(table.matrix.rows, rows, dy));
  });
}

Value Tape::Scatter(const Value& x, std::vector<int64_t> rows, int64_t total) {
  Matrix y = kernels_.GatherBackward(total, rows, x.matrix);
  return Remember(std::move(y), [this, x, rows = std::move(rows)](const Matrix& dy) {
    AddGradient(x, kernels_.Gather(dy, rows));
  });
}

Value Tape::Drop(const Value& x, double rate) {
  const Dropout dropout = NextDropout(rate);
  if (!dropout.active()) return x;
  return Remember(kernels_.Drop(x.matrix, dropout),
                  [=, this](const Matrix& dy) { AddGradient(x, kernels_.Drop(dy, dropout)); });
}

Value Tape::Add(const Value& a, const Value& b) {
  // The backward pass needs neither input's values, so they are not kept.
  return Remember(kernels_.Add(a.matrix, b.matrix),
                  [this, left = Value{.gradient = a.gradient},
                   right = Value{.gradient = b.gradient}](const Matrix& dy) {
                    AddGradient(left, dy);
                    AddGradient(right, dy);
                  });
}

Value Tape::Scale(const Value& x, const Value& factors) {
  return Remember(kernels_.Multiply(x.matrix, factors.matrix), [=, this](const Matrix& dy) {
    AddGradient(x, kernels_.Multiply(dy, factors.matrix));
    AddGradient(factors, kernels_.SumRows(kernels_.Multiply(dy, x.matrix)));
  });
}

void Tape::Yield() const {
  if (yield_) yield_();
}

void Tape::Backward() {
  for (; !steps_.empty(); steps_.pop_back()) {
    steps_.back()();
    Yield();
  }
}

}  // namespace noflip
