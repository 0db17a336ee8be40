#pragma once

#include <stdexcept>

#include "core/kernels/kernels.h"

namespace noflip {

// A device with room for so many blends, which runs out as LibTorch's do. It computes nothing.
class SmallDevice : public Kernels {
 public:
  SmallDevice(int blends, size_t free_bytes) : blends_(blends), free_bytes_(free_bytes) {}

  std::optional<size_t> FreeBytes() const override { return free_bytes_; }
  std::vector<Matrix> Prepare(std::span<const WeightSource> sources) const override {
    if (memory_.use_count() > blends_) throw std::runtime_error("CUDA out of memory.\nA trace");
    const auto share = std::make_shared<std::shared_ptr<float>>(memory_);
    std::vector<Matrix> matrices;
    for (const WeightSource& source : sources) {
      matrices.push_back({memory_.get(), source.rows, source.columns, share});
    }
    return matrices;
  }

  // NOLINTBEGIN(readability-named-parameter)
  using M = const Matrix&;
  using Rows = std::span<const int64_t>;
  Matrix Zeros(int64_t, int64_t) const override { return {}; }
  Matrix Upload(std::span<const float>, int64_t) const override { return {}; }
  std::vector<float> Download(M) const override { return {}; }
  Matrix Linear(M, M, M) const override { return {}; }
  Matrix LinearInputBackward(M, M) const override { return {}; }
  Matrix LinearWeightBackward(M, M) const override { return {}; }
  Matrix Norm(M, M, M, float) const override { return {}; }
  AffineGradients NormBackward(M, M, float, M) const override { return {}; }
  Matrix Attend(const AttentionInputs&, const AttentionPlan&) const override { return {}; }
  AttentionInputs AttendBackward(const AttentionInputs&, const AttentionPlan&, M) const override {
    return {};
  }
  Matrix Activate(M, Activation) const override { return {}; }
  Matrix ActivateBackward(M, Activation, M) const override { return {}; }
  Matrix Gather(M, Rows) const override { return {}; }
  Matrix GatherBackward(int64_t, Rows, M) const override { return {}; }
  Matrix Drop(M, const Dropout&) const override { return {}; }
  Matrix Add(M, M) const override { return {}; }
  Matrix Subtract(M, M) const override { return {}; }
  Matrix Multiply(M, M) const override { return {}; }
  Matrix SumRows(M) const override { return {}; }
  double SumOfSquares(std::span<const Matrix>) const override { return 0; }
  void Overwrite(M, std::span<const float>) const override {}
  void MoveTowards(M, M, float) const override {}
  void AddProduct(M, M, M, float) const override {}
  void AdamW(M, M, M, M, const AdamStep&) const override {}
  // NOLINTEND(readability-named-parameter)

 private:
  const int blends_;
  const size_t free_bytes_;
  const std::shared_ptr<float> memory_ = std::make_shared<float>();
};

}  // namespace noflip
