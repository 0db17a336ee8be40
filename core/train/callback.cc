#include "core/train/callback.h"

namespace noflip {

std::vector<AnchoredTensor> AnchorToOld(const TrainerState& state) {
  std::vector<AnchoredTensor> anchored;
  for (TrainableTensor& trainable : state.trainer.trainables()) {
    if (trainable.spec.in_head && state.trainer.adds_labels()) continue;
    anchored.push_back({trainable, state.trainer.UploadRows(state.start->weights(), trainable)});
  }
  return anchored;
}

}  // namespace noflip
