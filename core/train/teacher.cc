#include "core/train/teacher.h"

#include "core/arch/architecture.h"
#include "core/base/status.h"
#include "core/predict/model_predictor.h"

namespace noflip {
namespace {

absl::Status AskTeacher(const CheckpointPtr& teacher, const AnswerOptions& options,
                        const Backend& backend, const TrainHooks& hooks,
                        std::span<EncodedExample> examples,
                        absl::FunctionRef<absl::Status(Answer&, EncodedExample&)> take) {
  constexpr size_t kTokensBetweenChecks = 1536;
  ASSIGN_OR_RETURN(const PredictorPtr predictor, ModelPredictor::Load(teacher, backend));
  const std::vector<const Encoding*> texts = TextsOf(examples);
  for (const std::vector<size_t>& group : GroupByLength(LengthsOf(texts), kTokensBetweenChecks)) {
    RETURN_IF_ERROR(hooks.check());
    ASSIGN_OR_RETURN(std::vector<Answer> answers,
                     predictor->Run(Select(std::span(texts), group), options, hooks.yield));
    for (size_t i = 0; i < group.size(); ++i) RETURN_IF_ERROR(take(answers[i], examples[group[i]]));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status AddSoftLabels(const CheckpointPtr& teacher, const SoftLabels& terms,
                           const Backend& backend, const TrainHooks& hooks,
                           std::span<EncodedExample> examples) {
  return AskTeacher(teacher, {.distribution = AnswerOptions::Distribution::kLogits}, backend, hooks,
                    examples, [&](Answer& answer, EncodedExample& example) {
                      example.soft_labels = {std::move(answer.distribution), terms.weight,
                                             terms.temperature};
                      return absl::OkStatus();
                    });
}

absl::Status AddPseudoLabels(const CheckpointPtr& teacher, const Backend& backend,
                             const TrainHooks& hooks, std::span<EncodedExample> examples) {
  const LabelMap labels(teacher->labels());
  return AskTeacher(teacher, {}, backend, hooks, examples,
                    [&](Answer& answer, EncodedExample& example) -> absl::Status {
                      ASSIGN_OR_RETURN(example.actions, teacher->task().ActionsFor(
                                                            labels, example.text, answer.label));
                      return absl::OkStatus();
                    });
}

}  // namespace noflip
