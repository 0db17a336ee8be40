// Distillation (Xie et al., 2021): each row's loss gains strength * T^2 * KL(old, candidate), at
// temperature T and over the labels that old has.

#include "core/base/status.h"
#include "core/train/teacher.h"
#include "core/train/technique.h"

namespace noflip {
namespace {

constexpr double kTemperature = 2;

absl::StatusOr<std::unique_ptr<Technique>> Distill(const Workbench& bench) {
  RETURN_IF_ERROR(Teach(bench.start, {.weight = bench.recipe.strength, .temperature = kTemperature},
                        bench.kernels, bench.hooks, bench.lessons));
  return std::make_unique<Technique>();
}

}  // namespace

const Method kDistill = {.name = "distill",
                         .strength = Strength{.usual = 0.1, .most = 100},
                         .technique = Distill,
                         .only_classifiers = true};

}  // namespace noflip
