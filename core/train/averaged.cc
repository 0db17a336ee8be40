// The rate stays flat after its warm-up, and the result is the mean of the weights along the way:
// a model soup for the price of one run.

#include <algorithm>

#include "core/train/method.h"

namespace noflip {
namespace {

constexpr int64_t kStepsBetweenSamples = 5;
constexpr int64_t kSkippedPercent = 15;

StepPlan Plan(int64_t step, int64_t steps) {
  const double warmed = static_cast<double>(step + 1) / static_cast<double>(WarmUpSteps(steps));
  const bool sampled = (steps - 1 - step) % kStepsBetweenSamples == 0;  // The last step always is.
  return {.rate = std::min(warmed, 1.0),
          .averaged = sampled && 100 * (step + 1) > kSkippedPercent * steps};
}

}  // namespace

const Method kAveraged = {
    .name = "averaged", .plan = Plan, .small = {10, 1e-4, 3e-3}, .base = {10, 5e-5, 1e-3}};

}  // namespace noflip
