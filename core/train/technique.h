#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/train/learner.h"
#include "core/train/method.h"
#include "core/train/train.h"

namespace noflip {

// A run before its first step. All of it outlives the technique, which may change the learner and
// the lessons' targets while it is made.
struct Workbench {
  const NetworkPtr& start;
  const Recipe& recipe;
  const Guidance& guidance;
  Learner& learner;
  std::span<Lesson> lessons;
  const Kernels& kernels;
  const TrainHooks& hooks;
};

// The points at which a method departs from plain fine-tuning. What it does at a step depends on
// its workbench and the step alone, so a resumed run needs none of its state.
class Technique {
 public:
  virtual ~Technique() = default;

  virtual void BeforeForward(int64_t /*step*/, std::vector<Lesson>& /*batch*/) {}
  virtual void AfterBackward(int64_t /*step*/) {}
  virtual void AfterStep(const StepPlan& /*plan*/) {}
  virtual absl::StatusOr<NetworkPtr> Finish(NetworkPtr trained) { return trained; }
};

// For Method::technique.
template <typename Made>
absl::StatusOr<std::unique_ptr<Technique>> Make(const Workbench& bench) {
  return std::make_unique<Made>(bench);
}

// A tensor that a regulariser holds to old.
struct Anchored {
  Trainable& trainable;
  Matrix old;  // The same rows of old.
};

// Every trainable; but while labels are added, the head is free.
std::vector<Anchored> AnchorToOld(const Workbench& bench);

}  // namespace noflip
