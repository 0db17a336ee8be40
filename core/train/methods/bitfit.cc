// BitFit (Ben Zaken et al., 2022): only the biases learn, and the head's row for each label.

#include "core/train/callback.h"

namespace noflip {
namespace {

class BitFit final : public TrainerCallback {
 public:
  explicit BitFit(const TrainerState& state) {
    state.trainer.Freeze([](const TensorSpec& spec) {
      return spec.kind != TensorSpec::Kind::kBias && !spec.by_label;
    });
  }
};

}  // namespace

extern const Method kBitFit = {.name = "bitfit",
                               .small = {10, 1e-3, 3e-3},
                               .base = {12, 1e-3, 1e-3},
                               .own_pooled_defaults = true,
                               .callback = Make<BitFit>};

}  // namespace noflip
