// Ordinary fine-tuning: the rate warms up, then falls linearly, and the last weights are kept.

#include "core/train/method.h"

namespace noflip {

StepPlan FallingPlan(int64_t step, int64_t steps) {
  const int64_t warm_up = WarmUpSteps(steps);
  if (step < warm_up) return {.rate = static_cast<double>(step + 1) / static_cast<double>(warm_up)};
  return {.rate = static_cast<double>(steps - step) / static_cast<double>(steps - warm_up)};
}

const Method kFinetune = {.name = "finetune", .suits_first_checkpoint = true};

}  // namespace noflip
