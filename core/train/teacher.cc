#include "core/train/teacher.h"

#include "core/base/status.h"
#include "core/model/inference.h"
#include "core/model/task.h"

namespace noflip {
namespace {

constexpr size_t kTeacherTokensPerPass = 1536;

// Calls pass(parameters, texts, indices) for each group of the lessons.
template <typename Pass>
absl::Status InPasses(const NetworkPtr& network, std::span<const Lesson> lessons,
                      const Kernels& kernels, const TrainHooks& hooks, const Pass& pass) {
  ASSIGN_OR_RETURN(const auto weights, BlendedWeights::Of(network, network, Alpha::New()));
  const Parameters parameters = PrepareForInference(weights, kernels);
  const std::vector<const Encoding*> texts = TextsOf(lessons);
  for (const std::vector<size_t>& group : GroupByLength(texts, kTeacherTokensPerPass)) {
    RETURN_IF_ERROR(hooks.check());
    RETURN_IF_ERROR(pass(parameters, Select(std::span(texts), group), group));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Teach(const NetworkPtr& teacher, const SoftTarget& terms, const Kernels& kernels,
                   const TrainHooks& hooks, std::span<Lesson> lessons) {
  const auto labels = std::ssize(teacher->labels());
  const auto pass = [&](const Parameters& parameters, const auto& texts, const auto& indices) {
    const std::vector<float> logits = InferLogits(parameters, texts, kernels, hooks.yield);
    for (auto next = logits.begin(); const size_t index : indices) {
      lessons[index].taught = {std::vector(next, next + labels), terms.weight, terms.temperature};
      next += labels;
    }
    return absl::OkStatus();
  };
  return InPasses(teacher, lessons, kernels, hooks, pass);
}

absl::Status TeachAnswers(const NetworkPtr& teacher, const Kernels& kernels,
                          const TrainHooks& hooks, std::span<Lesson> lessons) {
  const Task& task = TaskOf(teacher->config());
  const Head head(teacher->labels());
  const auto pass = [&](const Parameters& parameters, const auto& texts,
                        const auto& indices) -> absl::Status {
    Tape tape(kernels, hooks.yield);
    ASSIGN_OR_RETURN(const auto answers, task.Run(parameters, head, texts, 0, {}, tape));
    for (size_t i = 0; i < answers.size(); ++i) {
      ASSIGN_OR_RETURN(lessons[indices[i]].moves, task.MovesTo(head, *texts[i], answers[i].label));
    }
    return absl::OkStatus();
  };
  return InPasses(teacher, lessons, kernels, hooks, pass);
}

}  // namespace noflip
