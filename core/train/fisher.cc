#include "core/train/fisher.h"

#include <algorithm>
#include <numeric>

#include "core/base/status.h"
#include "core/train/learner.h"
#include "core/train/teacher.h"

namespace noflip {
namespace {

// A model that is certain of every text has no gradient at all: then every weight counts alike.
Weights WithMeanOfOne(const Weights& sums, int64_t count) {
  double total = 0;
  for (const auto& [name, tensor] : sums) {
    total = std::accumulate(tensor.values().begin(), tensor.values().end(), total);
  }
  const double scale = static_cast<double>(count) / total;
  Weights scaled;
  for (const auto& [name, tensor] : sums) {
    std::vector<float> values(tensor.values().begin(), tensor.values().end());
    for (float& value : values) value = total > 0 ? static_cast<float>(value * scale) : 1;
    scaled.emplace(name, Tensor(tensor.shape(), std::move(values)));
  }
  return scaled;
}

absl::StatusOr<Importance> Measure(const NetworkPtr& network, std::vector<Lesson> lessons,
                                   const Kernels& kernels, const TrainHooks& hooks) {
  RETURN_IF_ERROR(TeachAnswers(network, kernels, hooks, lessons));
  Learner learner(network, network->labels(), lessons, /*seed=*/0, kernels);
  Config& config = learner.parameters().config;
  config.hidden_dropout = config.attention_dropout = config.head_dropout = 0;
  std::vector<Matrix> sums;
  for (const Trainable& trainable : learner.trainables()) {
    sums.push_back(kernels.Zeros(trainable.weight.rows, trainable.weight.columns));
  }
  for (size_t row = 0; row < lessons.size(); ++row) {
    learner.ComputeGradients({&lessons[row], 1}, RandomFor(0, Draw::kDropout), hooks.yield);
    for (size_t i = 0; const Trainable& trainable : learner.trainables()) {
      kernels.AddProduct(sums[i++], trainable.gradient, trainable.gradient, 1);
    }
    RETURN_IF_ERROR(hooks.progress(static_cast<int64_t>(row) + 1, std::ssize(lessons)));
  }
  const NetworkPtr squares = learner.ToNetwork(sums, /*idle_decay=*/0);
  auto importance =
      std::make_shared<const Weights>(WithMeanOfOne(squares->weights(), network->parameters()));
  if (CheckImportance(*importance).ok()) return importance;
  return absl::FailedPreconditionError(
      "old's gradients overflow, so it has no Fisher information; use a plain blend");
}

}  // namespace

absl::StatusOr<Importance> MeasureFisher(const NetworkPtr& network,
                                         std::span<const std::string_view> texts,
                                         const Device& device, const TrainHooks& hooks) {
  return CatchExceptions(
      [&] { return Measure(network, EncodeTexts(*network, texts), device.kernels(), hooks); });
}

}  // namespace noflip
