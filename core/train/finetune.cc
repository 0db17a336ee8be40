// Ordinary fine-tuning: the rate warms up, then falls linearly, and the last weights are kept.

#include "core/train/method.h"

namespace noflip {
namespace {

StepPlan Plan(int64_t step, int64_t steps) {
  const int64_t warm_up = WarmUpSteps(steps);
  if (step < warm_up) return {.rate = static_cast<double>(step + 1) / static_cast<double>(warm_up)};
  return {.rate = static_cast<double>(steps - step) / static_cast<double>(steps - warm_up)};
}

}  // namespace

const Method kFinetune = {
    .name = "finetune", .plan = Plan, .small = {6, 5e-5, 1e-2}, .base = {7, 6e-5, 6e-5}};

}  // namespace noflip
