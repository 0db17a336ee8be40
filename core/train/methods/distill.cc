// Distillation (Xie et al., 2021): each row's loss gains strength * T^2 * KL(old, candidate), at
// temperature T and over the labels that old has.

#include "core/base/status.h"
#include "core/train/callback.h"
#include "core/train/teacher.h"

namespace noflip {
namespace {

constexpr double kTemperature = 2;

absl::StatusOr<std::unique_ptr<TrainerCallback>> Distill(const TrainerState& state) {
  RETURN_IF_ERROR(AddSoftLabels(state.start,
                                {.weight = state.recipe.strength, .temperature = kTemperature},
                                state.backend, state.hooks, state.examples));
  return std::make_unique<TrainerCallback>();
}

}  // namespace

extern const Method kDistill = {.name = "distill",
                                .strength = Strength{.usual = 0.1, .max = 100},
                                .callback = Distill,
                                .needs_label_probabilities = true,
                                .needs_one_head = true};

}  // namespace noflip
