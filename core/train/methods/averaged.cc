// The rate stays flat after its warm-up, and the result is the mean of the weights along the way:
// a model soup for the price of one run.

#include <algorithm>

#include "core/train/method.h"

namespace noflip {
namespace {

constexpr int64_t kStepsBetweenSamples = 5;
constexpr int64_t kSkippedPercent = 15;

}  // namespace

StepPlan AveragingPlan(int64_t step, int64_t steps) {
  const double warmed = static_cast<double>(step + 1) / static_cast<double>(WarmUpSteps(steps));
  StepPlan plan = {.rate = std::min(warmed, 1.0)};
  const int64_t since_skipped = step - steps * kSkippedPercent / 100;
  // Counted from the end, so that the last step is a sample.
  if (since_skipped >= 0 && (steps - 1 - step) % kStepsBetweenSamples == 0) {
    const int64_t samples = since_skipped / kStepsBetweenSamples + 1;
    plan.mean_share = 1 / static_cast<double>(samples);
  }
  return plan;
}

extern const Method kAveraged = {.name = "averaged",
                                 .plan = AveragingPlan,
                                 .small = {10, 1e-4, 3e-3},
                                 .base = {10, 5e-5, 1e-3},
                                 .suits_first_checkpoint = true};

}  // namespace noflip
