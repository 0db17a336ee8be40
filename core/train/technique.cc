#include "core/train/technique.h"

namespace noflip {

std::vector<Anchored> AnchorToOld(const Workbench& bench) {
  std::vector<Anchored> anchored;
  for (Trainable& trainable : bench.learner.trainables()) {
    if (trainable.spec.in_head && bench.learner.adds_labels()) continue;
    anchored.push_back({trainable, bench.learner.UploadRows(bench.start->weights(), trainable)});
  }
  return anchored;
}

}  // namespace noflip
