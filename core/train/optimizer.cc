#include "core/train/optimizer.h"

#include <algorithm>
#include <cmath>

namespace noflip {
namespace {

constexpr double kBeta1 = 0.9;
constexpr double kBeta2 = 0.98;
constexpr double kEpsilon = 1e-6;
constexpr double kWeightDecay = 0.01;
constexpr double kMaxGradientNorm = 5;

AdamStep AdamStepFor(bool decays, double rate, int64_t step, double gradient_norm) {
  const auto taken = static_cast<double>(step + 1);
  return {.gradient_scale =
              static_cast<float>(kMaxGradientNorm / std::max(gradient_norm, kMaxGradientNorm)),
          .beta1 = static_cast<float>(kBeta1),
          .beta2 = static_cast<float>(kBeta2),
          .decay = static_cast<float>(decays ? 1 - rate * kWeightDecay : 1),
          .step_size = static_cast<float>(rate / (1 - std::pow(kBeta1, taken))),
          .second_correction = static_cast<float>(1 / std::sqrt(1 - std::pow(kBeta2, taken))),
          .epsilon = static_cast<float>(kEpsilon)};
}

}  // namespace

Optimizer::Optimizer(std::span<const TrainableTensor> trainables, const Recipe& recipe,
                     const Method& method, int64_t steps, const Kernels& kernels)
    : trainables_(trainables), recipe_(recipe), method_(method), steps_(steps), kernels_(kernels) {
  const bool averages = method.plan(steps - 1, steps).mean_share > 0;
  for (const TrainableTensor& trainable : trainables) {
    const DeviceTensor& weight = trainable.weight;
    weights_.push_back(weight);
    first_moments_.push_back(kernels.Zeros(weight.rows, weight.columns));
    second_moments_.push_back(kernels.Zeros(weight.rows, weight.columns));
    if (averages) means_.push_back(kernels.Zeros(weight.rows, weight.columns));
  }
}

bool Optimizer::Step(int64_t step, const std::function<void()>& yield) {
  std::vector<DeviceTensor> gradients;
  gradients.reserve(trainables_.size());
  for (const TrainableTensor& trainable : trainables_) gradients.push_back(trainable.gradient);
  const double norm = std::sqrt(kernels_.SumOfSquares(gradients));
  if (!std::isfinite(norm)) return false;

  const StepPlan plan = method_.plan(step, steps_);
  for (size_t i = 0; i < trainables_.size(); ++i) {
    if (yield) yield();
    const double rate = plan.rate * recipe_.RateFor(trainables_[i].spec);
    kernels_.AdamW(weights_[i], gradients[i], first_moments_[i], second_moments_[i],
                   AdamStepFor(trainables_[i].decays, rate, step, norm));
    if (plan.mean_share > 0) {
      kernels_.MoveTowards(means_[i], weights_[i], static_cast<float>(plan.mean_share));
    }
  }
  return true;
}

std::vector<DeviceTensor> Optimizer::State() const {
  std::vector<DeviceTensor> state;
  for (const auto* part : {&weights_, &first_moments_, &second_moments_, &means_}) {
    state.insert(state.end(), part->begin(), part->end());
  }
  return state;
}

float Optimizer::IdleDecay() const {
  double weight = 1;
  double mean = 0;
  for (int64_t step = 0; step < steps_; ++step) {
    const StepPlan plan = method_.plan(step, steps_);
    weight *= 1 - plan.rate * recipe_.learning_rate * kWeightDecay;
    mean += plan.mean_share * (weight - mean);
  }
  return static_cast<float>(means_.empty() ? weight : mean);
}

}  // namespace noflip
