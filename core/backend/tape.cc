#include "core/backend/tape.h"

namespace noflip {

Tape::Tape(const Kernels& kernels, std::function<void()> yield, bool training,
           std::optional<uint32_t> dropout_seed)
    : kernels_(kernels), yield_(std::move(yield)), training_(training), random_(dropout_seed) {}

template <typename BackwardStep>
Variable Tape::Record(DeviceTensor y, BackwardStep backward) {
  GiveWay();
  if (!training_) return {std::move(y)};
  auto dy = std::make_shared<DeviceTensor>();
  steps_.emplace_back([dy, backward = std::move(backward)] {
    if (!dy->empty()) backward(*dy);
  });
  return {std::move(y), std::move(dy)};
}

// This must not add in place, because both inputs of Add hold the same gradient.
void Tape::AddGradient(const Variable& x, const DeviceTensor& gradient) const {
  if (x.gradient == nullptr) return;
  *x.gradient = x.gradient->empty() ? gradient : kernels_.Add(*x.gradient, gradient);
}

Dropout Tape::NextDropout(double rate) {
  if (!random_) return {};
  random_ = *random_ * 6364136223846793005 + 1442695040888963407;  // Knuth's linear congruence.
  return {rate, static_cast<uint32_t>(*random_ >> 32)};
}

Variable Tape::Linear(const Variable& x, const Variable& weight, const Variable& bias) {
  DeviceTensor y = kernels_.Linear(x.value, weight.value, bias.value);
  return Record(std::move(y), [=, this](const DeviceTensor& dy) {
    AddGradient(x, kernels_.LinearInputBackward(weight.value, dy));
    GiveWay();
    if (weight.gradient) AddGradient(weight, kernels_.LinearWeightBackward(x.value, dy));
    if (bias.gradient) AddGradient(bias, kernels_.SumRows(dy));
  });
}

Variable Tape::LinearThenActivate(const Variable& x, const Variable& weight, const Variable& bias,
                                  Activation activation) {
  if (training_) return Activate(Linear(x, weight, bias), activation);
  GiveWay();
  return {kernels_.LinearThenActivate(x.value, weight.value, bias.value, activation)};
}

Variable Tape::Norm(const Variable& x, const Variable& weight, const Variable& bias,
                    double epsilon) {
  const auto floor = static_cast<float>(epsilon);
  DeviceTensor y = kernels_.Norm(x.value, weight.value, bias.value, floor);
  return Record(std::move(y), [=, this](const DeviceTensor& dy) {
    const AffineGradients gradients = kernels_.NormBackward(x.value, weight.value, floor, dy);
    AddGradient(x, gradients.input);
    AddGradient(weight, gradients.weight);
    AddGradient(bias, gradients.bias);
  });
}

Variable Tape::Attend(const Variable& queries, const Variable& keys, const Variable& values,
                      AttentionPlan plan, const std::array<Variable, 3>& distances) {
  plan.dropout = NextDropout(plan.dropout.rate);
  const AttentionInputs inputs = {queries.value,      keys.value,         values.value,
                                  distances[0].value, distances[1].value, distances[2].value};
  DeviceTensor y = kernels_.Attend(inputs, plan);
  return Record(std::move(y), [=, this, plan = std::move(plan)](const DeviceTensor& dy) {
    const AttentionInputs gradients = kernels_.AttendBackward(inputs, plan, dy);
    AddGradient(queries, gradients.queries);
    AddGradient(keys, gradients.keys);
    AddGradient(values, gradients.values);
    AddGradient(distances[0], gradients.distance_bias);
    AddGradient(distances[1], gradients.distance_keys);
    AddGradient(distances[2], gradients.distance_queries);
  });
}

Variable Tape::Rotate(const Variable& x, const DeviceTensor& turns) {
  return Computed(x, kernels_.Rotate(x.value, turns, /*inverse=*/false),
                  [this, turns](const DeviceTensor& dy) {
                    return kernels_.Rotate(dy, turns, /*inverse=*/true);
                  });
}

Variable Tape::Computed(const Variable& x, DeviceTensor y,
                        std::function<DeviceTensor(const DeviceTensor& dy)> backward) {
  return Record(std::move(y),
                [this, input = Variable{.gradient = x.gradient}, backward = std::move(backward)](
                    const DeviceTensor& dy) { AddGradient(input, backward(dy)); });
}

Variable Tape::Activate(const Variable& x, Activation activation) {
  return Record(kernels_.Activate(x.value, activation), [=, this](const DeviceTensor& dy) {
    AddGradient(x, kernels_.ActivateBackward(x.value, activation, dy));
  });
}

Variable Tape::Gather(const Variable& table, std::vector<int64_t> rows) {
  DeviceTensor y = kernels_.Gather(table.value, rows);
  return Record(std::move(y), [this, table, rows = std::move(rows)](const DeviceTensor& dy) {
    if (table.gradient) AddGradient(table, kernels_.GatherBackward(table.value.rows, rows, dy));
  });
}

Variable Tape::Scatter(const Variable& x, std::vector<int64_t> rows, int64_t total) {
  DeviceTensor y = kernels_.GatherBackward(total, rows, x.value);
  return Record(std::move(y), [this, x, rows = std::move(rows)](const DeviceTensor& dy) {
    AddGradient(x, kernels_.Gather(dy, rows));
  });
}

Variable Tape::Drop(const Variable& x, double rate) {
  const Dropout dropout = NextDropout(rate);
  if (!dropout.active()) return x;
  return Record(kernels_.Drop(x.value, dropout),
                [=, this](const DeviceTensor& dy) { AddGradient(x, kernels_.Drop(dy, dropout)); });
}

Variable Tape::Add(const Variable& a, const Variable& b) {
  // The backward pass needs neither input's values, so they are not kept.
  return Record(kernels_.Add(a.value, b.value),
                [this, left = Variable{.gradient = a.gradient},
                 right = Variable{.gradient = b.gradient}](const DeviceTensor& dy) {
                  AddGradient(left, dy);
                  AddGradient(right, dy);
                });
}

Variable Tape::Multiply(const Variable& a, const Variable& b) {
  return Record(kernels_.Multiply(a.value, b.value), [=, this](const DeviceTensor& dy) {
    AddGradient(a, kernels_.Multiply(dy, b.value));
    AddGradient(b, kernels_.Multiply(dy, a.value));
  });
}

Variable Tape::Scale(const Variable& x, const Variable& factors) {
  return Record(kernels_.Multiply(x.value, factors.value), [=, this](const DeviceTensor& dy) {
    AddGradient(x, kernels_.Multiply(dy, factors.value));
    AddGradient(factors, kernels_.SumRows(kernels_.Multiply(dy, x.value)));
  });
}

void Tape::GiveWay() const {
  if (yield_) yield_();
}

void Tape::Backward() {
  for (; !steps_.empty(); steps_.pop_back()) {
    steps_.back()();
    GiveWay();
  }
}

}  // namespace noflip
