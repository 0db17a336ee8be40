// Prior weight decay (Wiese et al., 2017): weights decay towards old, and not towards 0.

#include <algorithm>

#include "core/train/technique.h"

namespace noflip {
namespace {

class PriorWeightDecay final : public Technique {
 public:
  explicit PriorWeightDecay(const Workbench& bench) : bench_(bench), anchored_(AnchorToOld(bench)) {
    for (const Anchored& each : anchored_) each.trainable.decays = false;
  }

  void AfterStep(const StepPlan& plan) override {
    for (const auto& [trainable, old] : anchored_) {
      const double share =
          plan.rate * bench_.recipe.RateFor(trainable.spec) * bench_.recipe.strength;
      bench_.kernels.MoveTowards(trainable.weight, old, static_cast<float>(std::min(share, 1.0)));
    }
  }

 private:
  const Workbench& bench_;
  const std::vector<Anchored> anchored_;
};

}  // namespace

const Method kPriorWeightDecay = {.name = "prior-wd",
                                  .strength = Strength{.usual = 100, .most = 1e6},
                                  .technique = Make<PriorWeightDecay>};

}  // namespace noflip
