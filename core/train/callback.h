#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/train/train.h"
#include "core/train/trainer.h"

namespace noflip {

// A training run, as a callback sees it. All of it outlives the callback. While it is being made,
// the callback may change the trainer and the examples' targets.
struct TrainerState {
  const CheckpointPtr& start;
  const Recipe& recipe;
  const AuxiliaryInputs& auxiliary;
  Trainer& trainer;
  std::span<EncodedExample> examples;
  const Backend& backend;
  const TrainHooks& hooks;
  const Kernels& kernels = backend.kernels();
};

// The points at which a method departs from plain fine-tuning. What it does at a step depends on
// the TrainerState and the step alone, so a resumed run needs none of its state.
class TrainerCallback {
 public:
  virtual ~TrainerCallback() = default;

  virtual void BeforeForward(int64_t /*step*/, std::vector<EncodedExample>& /*batch*/) {}
  virtual void AfterBackward(int64_t /*step*/) {}
  virtual void AfterStep(double /*rate*/) {}  // Takes the step's share of the learning rates.
  virtual absl::StatusOr<CheckpointPtr> Finish(CheckpointPtr trained) { return trained; }
};

// For Method::callback.
template <typename Made>
absl::StatusOr<std::unique_ptr<TrainerCallback>> Make(const TrainerState& state) {
  return std::make_unique<Made>(state);
}

// A tensor that a regulariser holds to old.
struct AnchoredTensor {
  TrainableTensor& trainable;
  DeviceTensor old;  // The same rows of old.
};

// Anchors every trainable tensor, except that the head is free while labels are added.
std::vector<AnchoredTensor> AnchorToOld(const TrainerState& state);

}  // namespace noflip
