#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/backend/kernels.h"

namespace noflip {

// A tensor in a computation, with its gradient. Copies share the gradient.
struct Variable {
  DeviceTensor value;
  // Null in inference and for a frozen weight. Otherwise it is empty until a backward pass adds to
  // it.
  std::shared_ptr<DeviceTensor> gradient;
};

// Runs operations, and in training records them for the backward pass. One thread uses it. It
// throws what the kernels throw.
class Tape {
 public:
  // `yield`, which may be empty, is called between operations. Without a `dropout_seed`, nothing is
  // dropped.
  Tape(const Kernels& kernels, std::function<void()> yield, bool training = false,
       std::optional<uint32_t> dropout_seed = std::nullopt);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  Variable Linear(const Variable& x, const Variable& weight, const Variable& bias);
  Variable LinearThenActivate(const Variable& x, const Variable& weight, const Variable& bias,
                              Activation activation);
  Variable Norm(const Variable& x, const Variable& weight, const Variable& bias, double epsilon);
  // Takes the rate from plan.dropout, and chooses the key. `distances` are the bias, the keys and
  // the queries of AttentionInputs.
  Variable Attend(const Variable& queries, const Variable& keys, const Variable& values,
                  AttentionPlan plan, const std::array<Variable, 3>& distances = {});
  Variable Rotate(const Variable& x, const DeviceTensor& turns);
  Variable Activate(const Variable& x, Activation activation);
  Variable Gather(const Variable& table, std::vector<int64_t> rows);
  // A matrix of `total` rows: those of `x` at `rows`, and zeros elsewhere.
  Variable Scatter(const Variable& x, std::vector<int64_t> rows, int64_t total);
  Variable Drop(const Variable& x, double rate);
  Variable Add(const Variable& a, const Variable& b);
  Variable Multiply(const Variable& a, const Variable& b);
  // Multiplies each row of `x` by the vector `factors`.
  Variable Scale(const Variable& x, const Variable& factors);

  // Records an operation that its caller has computed. `backward` turns dy into the gradient of
  // `x`.
  Variable Computed(const Variable& x, DeviceTensor y,
                    std::function<DeviceTensor(const DeviceTensor& dy)> backward);

  void AddGradient(const Variable& x, const DeviceTensor& gradient) const;
  // Passes the gradients that the outputs were given on to all that led to them. Call it once,
  // last.
  void Backward();

  const Kernels& kernels() const { return kernels_; }

 private:
  // Returns the result `y` of an operation. backward(dy) is to pass its gradient on to the inputs.
  template <typename BackwardStep>
  Variable Record(DeviceTensor y, BackwardStep backward);
  void GiveWay() const;
  Dropout NextDropout(double rate);

  const Kernels& kernels_;
  const std::function<void()> yield_;
  const bool training_;
  std::optional<uint64_t> random_;
  std::vector<std::function<void()>> steps_;
};

}  // namespace noflip
