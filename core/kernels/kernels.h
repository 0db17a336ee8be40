#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/kernels/dropout.h"
#include "core/kernels/matrix.h"
#include "core/weights/config.h"

namespace noflip {

// Of the factors of matrix products, and in the ATen form of their results. All else is fp32.
enum class Precision { kFp32, kBf16, kFp16 };

// A tensor that is computed as it is read.
struct WeightSource {
  int64_t rows = 0;
  int64_t columns = 0;
  bool for_linear = false;  // It will only ever be the weight of Linear.
  std::function<void(int64_t first_row, std::span<float> out)> read;  // Called on many threads.
};

// Multi-head attention over packed texts: text i's queries, the rows from query_starts[i] up to
// query_starts[i + 1], attend to its keys and values alone.
struct AttentionPlan {
  std::vector<int64_t> query_starts;
  std::vector<int64_t> key_starts;
  int heads = 1;
  Dropout dropout;  // Of the probabilities, at (query * heads + head, key within the text).
};

struct AffineGradients {
  Matrix input;
  Matrix weight;
  Matrix bias;
};

struct AttentionInputs {
  Matrix queries;
  Matrix keys;
  Matrix values;
};

// One step of AdamW, with g = gradient_scale * gradient:
//   first += (1 - beta1) * (g - first);  second += (1 - beta2) * (g * g - second)
//   weight = decay * weight - step_size * first / (sqrt(second) * second_correction + epsilon)
struct AdamStep {
  float gradient_scale;
  float beta1;
  float beta2;
  float decay;
  float step_size;
  float second_correction;
  float epsilon;
};

// The arithmetic of a model, on one device. Thread-safe. Only the last four functions write to
// their arguments. Failures, such as running out of memory, are thrown. A Backward function takes
// its operation's inputs and the gradient `dy` of its output, and gives those of the inputs.
class Kernels {
 public:
  virtual ~Kernels() = default;

  // How many passes, with so many tokens in all, are best run side by side; and the way to do so.
  virtual int64_t PassesAtOnce(int64_t /*tokens*/) const { return 1; }
  virtual void RunPasses(int64_t count, absl::FunctionRef<void(int64_t)> pass) const {
    for (int64_t i = 0; i < count; ++i) pass(i);
  }
  // The device's own memory that is free. Unset for the CPU.
  virtual std::optional<size_t> FreeBytes() const { return std::nullopt; }

  virtual Matrix Zeros(int64_t rows, int64_t columns) const = 0;
  virtual Matrix Upload(std::span<const float> values, int64_t columns) const = 0;
  virtual std::vector<float> Download(const Matrix& x) const = 0;
  // Reads each source once, into the layout that is fastest for inference.
  virtual std::vector<Matrix> Prepare(std::span<const WeightSource> sources) const = 0;

  // x * transpose(weight) + bias.
  virtual Matrix Linear(const Matrix& x, const Matrix& weight, const Matrix& bias) const = 0;
  virtual Matrix LinearThenActivate(const Matrix& x, const Matrix& weight, const Matrix& bias,
                                    Activation activation) const {
    return Activate(Linear(x, weight, bias), activation);
  }
  // Linear's Backward, for x and for the weight. The bias's is SumRows(dy).
  virtual Matrix LinearInputBackward(const Matrix& weight, const Matrix& dy) const = 0;
  virtual Matrix LinearWeightBackward(const Matrix& x, const Matrix& dy) const = 0;

  // Layer normalisation of each row.
  virtual Matrix Norm(const Matrix& x, const Matrix& weight, const Matrix& bias,
                      float epsilon) const = 0;
  virtual AffineGradients NormBackward(const Matrix& x, const Matrix& weight, float epsilon,
                                       const Matrix& dy) const = 0;

  virtual Matrix Attend(const AttentionInputs& x, const AttentionPlan& plan) const = 0;
  virtual AttentionInputs AttendBackward(const AttentionInputs& x, const AttentionPlan& plan,
                                         const Matrix& dy) const = 0;

  virtual Matrix Activate(const Matrix& x, Activation activation) const = 0;
  virtual Matrix ActivateBackward(const Matrix& x, Activation activation,
                                  const Matrix& dy) const = 0;

  virtual Matrix Gather(const Matrix& table, std::span<const int64_t> rows) const = 0;
  virtual Matrix GatherBackward(int64_t table_rows, std::span<const int64_t> rows,
                                const Matrix& dy) const = 0;

  virtual Matrix Drop(const Matrix& x, const Dropout& dropout) const = 0;  // Its own Backward.
  virtual Matrix Add(const Matrix& a, const Matrix& b) const = 0;
  virtual Matrix Subtract(const Matrix& a, const Matrix& b) const = 0;
  // Value by value. `b` has the shape of `a`, or is a vector that stands for each of its rows.
  virtual Matrix Multiply(const Matrix& a, const Matrix& b) const = 0;
  // A vector: the first row, plus the second, and so on.
  virtual Matrix SumRows(const Matrix& x) const = 0;
  virtual double SumOfSquares(std::span<const Matrix> matrices) const = 0;

  virtual void Overwrite(const Matrix& x, std::span<const float> values) const = 0;
  // x += share * (target - x).
  virtual void MoveTowards(const Matrix& x, const Matrix& target, float share) const = 0;
  // x += scale * a * b, value by value.
  virtual void AddProduct(const Matrix& x, const Matrix& a, const Matrix& b, float scale) const = 0;
  virtual void AdamW(const Matrix& weight, const Matrix& gradient, const Matrix& first,
                     const Matrix& second, const AdamStep& step) const = 0;
};

// The tuned form. Each row of a result is summed in a fixed order, so its bits depend neither on
// the other texts' rows nor on `threads`. Only prepared weights take `precision`, which cannot be
// fp16; bf16 is slow unless CpuHasBf16.
std::shared_ptr<const Kernels> MakeCpuKernels(int threads, Precision precision = Precision::kFp32);
bool CpuHasBf16();

// The plain form, on a device as LibTorch names it: "cuda:0", or "cpu" to check the tuned form.
// Prepared weights take `precision`. With bf16 the products of training do too, while fp16 would
// lose small gradients.
std::shared_ptr<const Kernels> MakeAtenKernels(const std::string& device,
                                               Precision precision = Precision::kFp32);

int CountCudaDevices();

}  // namespace noflip
