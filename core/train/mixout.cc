// Mixout (Lee et al., 2020): at each step, a random share of every linear map's weights is old's,
// and the others move further from old to make up for it. That is dropout on weight - old.

#include "core/train/random.h"
#include "core/train/technique.h"

namespace noflip {
namespace {

class Mixout final : public Technique {
 public:
  explicit Mixout(const Workbench& bench) : bench_(bench) {
    for (const Anchored& each : AnchorToOld(bench)) {
      if (each.trainable.spec.kind == TensorSpec::Kind::kMatrix) anchored_.push_back(each);
    }
  }

  void BeforeForward(int64_t step, std::vector<Lesson>& /*batch*/) override {
    const Kernels& kernels = bench_.kernels;
    const std::vector<Dropout> masks = MasksAt(step);
    for (size_t i = 0; const auto& [trainable, old] : anchored_) {
      bench_.learner.parameters().tensors.at(trainable.spec.name).matrix =
          kernels.Add(old, kernels.Drop(kernels.Subtract(trainable.weight, old), masks[i++]));
    }
  }

  void AfterBackward(int64_t step) override {
    const std::vector<Dropout> masks = MasksAt(step);
    for (size_t i = 0; const auto& [trainable, old] : anchored_) {
      trainable.gradient = bench_.kernels.Drop(trainable.gradient, masks[i++]);
    }
  }

 private:
  // One for each of `anchored_`. Both passes of a step must use the same.
  std::vector<Dropout> MasksAt(int64_t step) const {
    std::mt19937 random = RandomFor(bench_.recipe.run_seed(), Draw::kTechnique, step);
    std::vector<Dropout> masks(anchored_.size(), {bench_.recipe.strength});
    for (Dropout& mask : masks) mask.key = static_cast<uint32_t>(random());
    return masks;
  }

  const Workbench& bench_;
  std::vector<Anchored> anchored_;
};

}  // namespace

const Method kMixout = {
    .name = "mixout", .strength = Strength{.usual = 0.5, .most = 0.999}, .technique = Make<Mixout>};

}  // namespace noflip
