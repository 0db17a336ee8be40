#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/kernels/kernels.h"

namespace noflip {

// A matrix in a computation. Copies share the gradient.
struct Value {
  Matrix matrix;
  // Null in inference, and for a frozen weight. Else empty until a backward pass adds to it.
  std::shared_ptr<Matrix> gradient;
};

// Runs a model's operations, and in training remembers them for the backward pass. For one thread.
// Throws what the kernels throw.
class Tape {
 public:
  // With a `training_seed`, from which dropout derives, operations are remembered. Without one,
  // nothing is dropped or remembered. `yield`, which may be empty, is called between operations.
  Tape(const Kernels& kernels, std::function<void()> yield,
       std::optional<uint32_t> training_seed = std::nullopt);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  Value Linear(const Value& x, const Value& weight, const Value& bias);
  Value LinearThenActivate(const Value& x, const Value& weight, const Value& bias,
                           Activation activation);
  Value Norm(const Value& x, const Value& weight, const Value& bias, double epsilon);
  // Takes the rate from plan.dropout, and chooses the key.
  Value Attend(const Value& queries, const Value& keys, const Value& values, AttentionPlan plan);
  Value Activate(const Value& x, Activation activation);
  Value Gather(const Value& table, std::vector<int64_t> rows);
  // A matrix of `total` rows: those of `x` at `rows`, and zeros elsewhere.
  Value Scatter(const Value& x, std::vector<int64_t> rows, int64_t total);
  Value Drop(const Value& x, double rate);
  Value Add(const Value& a, const Value& b);
  // Multiplies each row of `x` by the vector `factors`.
  Value Scale(const Value& x, const Value& factors);

  void AddGradient(const Value& x, const Matrix& gradient) const;
  // Passes the gradients that the outputs were given on to all that led to them. Call it once,
  // last.
  void Backward();

  const Kernels& kernels() const { return kernels_; }

 private:
  // The result `y` of an operation, whose backward(dy) passes its gradient on.
  template <typename Pass>
  Value Remember(Matrix y, Pass backward);
  void Yield() const;
  Dropout NextDropout(double rate);

  const Kernels& kernels_;
  const std::function<void()> yield_;
  const bool training_;
  uint64_t random_;
  std::vector<std::function<void()>> steps_;
};

}  // namespace noflip
