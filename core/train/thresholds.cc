#include "core/train/thresholds.h"

#include "core/base/status.h"
#include "core/predict/model_predictor.h"

namespace noflip {

absl::StatusOr<CheckpointPtr> WithThresholds(const CheckpointPtr& trained,
                                             std::span<const std::string_view> texts,
                                             std::span<const std::string_view> truths,
                                             const Backend& backend,
                                             const ProgressCallback& progress) {
  ASSIGN_OR_RETURN(const PredictorPtr predictor, ModelPredictor::Load(trained, backend));
  ASSIGN_OR_RETURN(
      const std::vector<Answer> answers,
      predictor->Predict(texts, {.distribution = AnswerOptions::Distribution::kLogits}, progress));
  const LabelMap labels(trained->labels());
  const std::vector<float> thresholds = trained->task().FitThresholds(labels, answers, truths);

  Weights weights = trained->weights();
  Tensor& bias = weights.at("head.out.bias");
  std::vector values(bias.values().begin(), bias.values().end());
  for (size_t label = 0; label < thresholds.size(); ++label) {
    for (const size_t row : labels.rows(label)) values[row] -= thresholds[label];
  }
  bias = Tensor(bias.shape(), std::move(values));
  return trained->With(trained->labels(), std::move(weights));
}

}  // namespace noflip
