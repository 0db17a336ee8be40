// Elastic weight consolidation (Kirkpatrick et al., 2017): the loss gains
// strength * sum(F * (weight - old)^2), where F is old's Fisher information.

#include "core/train/technique.h"

namespace noflip {
namespace {

class Ewc final : public Technique {
 public:
  explicit Ewc(const Workbench& bench) : bench_(bench), anchored_(AnchorToOld(bench)) {
    for (const Anchored& each : anchored_) {
      importances_.push_back(bench.learner.UploadRows(*bench.guidance.importance, each.trainable));
    }
  }

  void AfterBackward(int64_t /*step*/) override {
    const Kernels& kernels = bench_.kernels;
    for (size_t i = 0; const auto& [trainable, old] : anchored_) {
      kernels.AddProduct(trainable.gradient, importances_[i++],
                         kernels.Subtract(trainable.weight, old),
                         static_cast<float>(2 * bench_.recipe.strength));
    }
  }

 private:
  const Workbench& bench_;
  const std::vector<Anchored> anchored_;
  std::vector<Matrix> importances_;
};

}  // namespace

const Method kEwc = {.name = "ewc",
                     .strength = Strength{.usual = 0.01, .most = 1e6},
                     .technique = Make<Ewc>,
                     .needs_importance = true};

}  // namespace noflip
