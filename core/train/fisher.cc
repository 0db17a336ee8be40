#include "core/train/fisher.h"

#include <numeric>

#include "core/base/status.h"
#include "core/train/examples.h"
#include "core/train/teacher.h"
#include "core/train/trainer.h"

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

absl::StatusOr<FisherInformation> Measure(const CheckpointPtr& checkpoint,
                                          std::vector<EncodedExample> examples,
                                          const Backend& backend, const TrainHooks& hooks) {
  const Kernels& kernels = backend.kernels();
  RETURN_IF_ERROR(AddPseudoLabels(checkpoint, backend, hooks, examples));
  Trainer trainer(checkpoint, checkpoint->labels(), examples, /*seed=*/0, kernels);
  std::vector<DeviceTensor> sums;
  for (const TrainableTensor& trainable : trainer.trainables()) {
    sums.push_back(kernels.Zeros(trainable.weight.rows, trainable.weight.columns));
  }
  for (size_t row = 0; row < examples.size(); ++row) {
    trainer.ComputeGradients({&examples[row], 1}, /*dropout=*/std::nullopt, hooks.yield);
    for (size_t i = 0; const TrainableTensor& trainable : trainer.trainables()) {
      kernels.AddProduct(sums[i++], trainable.gradient, trainable.gradient, 1);
    }
    RETURN_IF_ERROR(hooks.progress(static_cast<int64_t>(row) + 1, std::ssize(examples)));
  }
  const CheckpointPtr squares = trainer.ToCheckpoint(sums, /*idle_decay=*/0);
  auto fisher =
      std::make_shared<const Weights>(WithMeanOfOne(squares->weights(), checkpoint->parameters()));
  if (CheckFisher(*fisher).ok()) return fisher;
  return absl::FailedPreconditionError(
      "old's gradients overflow, so it has no Fisher information; use a plain blend");
}

}  // namespace

absl::StatusOr<FisherInformation> MeasureFisher(const CheckpointPtr& checkpoint,
                                                std::span<const std::string_view> texts,
                                                const Backend& backend, const TrainHooks& hooks) {
  return CatchExceptions(
      [&] { return Measure(checkpoint, EncodeTexts(*checkpoint, texts), backend, hooks); });
}

}  // namespace noflip
