#include "core/train/teacher.h"

#include "core/base/status.h"
#include "core/model/inference.h"

namespace noflip {
namespace {

constexpr size_t kTokensPerPass = 1536;

}  // namespace

absl::StatusOr<std::vector<std::vector<float>>> LogitsOf(const NetworkPtr& network,
                                                         std::span<const Lesson> lessons,
                                                         const Kernels& kernels,
                                                         const TrainHooks& hooks) {
  ASSIGN_OR_RETURN(const auto weights, BlendedWeights::Of(network, network, Alpha::New()));
  const Parameters parameters = PrepareForInference(weights, kernels);
  const std::vector<const Encoding*> texts = TextsOf(lessons);
  const auto labels = std::ssize(network->labels());
  std::vector<std::vector<float>> all(lessons.size());
  for (const std::vector<size_t>& group : GroupByLength(texts, kTokensPerPass)) {
    RETURN_IF_ERROR(hooks.check());
    const std::vector<float> logits =
        InferLogits(parameters, Select(std::span(texts), group), kernels, hooks.yield);
    for (auto next = logits.begin(); const size_t index : group) {
      all[index].assign(next, next + labels);
      next += labels;
    }
  }
  return all;
}

absl::Status Teach(const NetworkPtr& teacher, const SoftTarget& terms, const Kernels& kernels,
                   const TrainHooks& hooks, std::span<Lesson> lessons) {
  ASSIGN_OR_RETURN(auto logits, LogitsOf(teacher, lessons, kernels, hooks));
  for (size_t i = 0; i < lessons.size(); ++i) {
    lessons[i].taught = {std::move(logits[i]), terms.weight, terms.temperature};
  }
  return absl::OkStatus();
}

}  // namespace noflip
