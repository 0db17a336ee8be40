// BitFit (Ben Zaken et al., 2022): only the biases learn, and the head's row for each label.

#include "core/train/technique.h"

namespace noflip {
namespace {

class BitFit final : public Technique {
 public:
  explicit BitFit(const Workbench& bench) {
    bench.learner.Freeze([](const TensorSpec& spec) {
      return spec.kind != TensorSpec::Kind::kBias && !spec.by_label;
    });
  }
};

}  // namespace

const Method kBitFit = {.name = "bitfit",
                        .small = {10, 1e-3, 3e-3},
                        .base = {12, 1e-3, 1e-3},
                        .technique = Make<BitFit>};

}  // namespace noflip
