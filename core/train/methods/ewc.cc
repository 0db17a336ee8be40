// Elastic weight consolidation (Kirkpatrick et al., 2017): the loss gains
// strength * sum(F * (weight - old)^2), where F is old's Fisher information.

#include "core/train/callback.h"

namespace noflip {
namespace {

class Ewc final : public TrainerCallback {
 public:
  explicit Ewc(const TrainerState& state) : state_(state), anchored_(AnchorToOld(state)) {
    for (const AnchoredTensor& each : anchored_) {
      fishers_.push_back(state.trainer.UploadRows(*state.auxiliary.fisher, each.trainable));
    }
  }

  void AfterBackward(int64_t /*step*/) override {
    const Kernels& kernels = state_.kernels;
    for (size_t i = 0; const auto& [trainable, old] : anchored_) {
      kernels.AddProduct(trainable.gradient, fishers_[i++], kernels.Subtract(trainable.weight, old),
                         static_cast<float>(2 * state_.recipe.strength));
    }
  }

 private:
  const TrainerState& state_;
  const std::vector<AnchoredTensor> anchored_;
  std::vector<DeviceTensor> fishers_;
};

}  // namespace

extern const Method kEwc = {.name = "ewc",
                            .strength = Strength{.usual = 0.01, .max = 1e6},
                            .callback = Make<Ewc>,
                            .needs_fisher = true};

}  // namespace noflip
