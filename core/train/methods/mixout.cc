// Mixout (Lee et al., 2020): at each step, a random share of every linear layer's weights is old's,
// and the others move further from old to make up for it. That is dropout on weight - old.

#include <random>

#include "core/train/callback.h"
#include "core/train/random.h"

namespace noflip {
namespace {

class Mixout final : public TrainerCallback {
 public:
  explicit Mixout(const TrainerState& state) : state_(state) {
    for (const AnchoredTensor& each : AnchorToOld(state)) {
      if (each.trainable.spec.kind == TensorSpec::Kind::kMatrix) anchored_.push_back(each);
    }
  }

  void BeforeForward(int64_t step, std::vector<EncodedExample>& /*batch*/) override {
    const Kernels& kernels = state_.kernels;
    const std::vector<Dropout> masks = MasksAt(step);
    for (size_t i = 0; const auto& [trainable, old] : anchored_) {
      state_.trainer.parameters().tensors.at(trainable.spec.name).value =
          kernels.Add(old, kernels.Drop(kernels.Subtract(trainable.weight, old), masks[i++]));
    }
  }

  void AfterBackward(int64_t step) override {
    const std::vector<Dropout> masks = MasksAt(step);
    for (size_t i = 0; const auto& [trainable, old] : anchored_) {
      trainable.gradient = state_.kernels.Drop(trainable.gradient, masks[i++]);
    }
  }

 private:
  // One for each of `anchored_`. Both passes of a step must use the same.
  std::vector<Dropout> MasksAt(int64_t step) const {
    std::mt19937 random = RandomFor(state_.recipe.run_seed(), RandomStream::kMethod, step);
    std::vector<Dropout> masks(anchored_.size(), {state_.recipe.strength});
    for (Dropout& mask : masks) mask.key = static_cast<uint32_t>(random());
    return masks;
  }

  const TrainerState& state_;
  std::vector<AnchoredTensor> anchored_;
};

}  // namespace

extern const Method kMixout = {
    .name = "mixout", .strength = Strength{.usual = 0.5, .max = 0.999}, .callback = Make<Mixout>};

}  // namespace noflip
