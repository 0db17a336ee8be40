// Prior weight decay (Wiese et al., 2017): weights decay towards old, and not towards 0.

#include <algorithm>

#include "core/train/callback.h"

namespace noflip {
namespace {

class PriorWeightDecay final : public TrainerCallback {
 public:
  explicit PriorWeightDecay(const TrainerState& state)
      : state_(state), anchored_(AnchorToOld(state)) {
    for (const AnchoredTensor& each : anchored_) each.trainable.decays = false;
  }

  void AfterStep(double rate) override {
    for (const auto& [trainable, old] : anchored_) {
      const double share = rate * state_.recipe.RateFor(trainable.spec) * state_.recipe.strength;
      state_.kernels.MoveTowards(trainable.weight, old, static_cast<float>(std::min(share, 1.0)));
    }
  }

 private:
  const TrainerState& state_;
  const std::vector<AnchoredTensor> anchored_;
};

}  // namespace

extern const Method kPriorWeightDecay = {.name = "prior-wd",
                                         .strength = Strength{.usual = 100, .max = 1e6},
                                         .callback = Make<PriorWeightDecay>};

}  // namespace noflip
