#include "core/train/train.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/train/learner.h"
#include "core/train/lessons.h"
#include "core/train/method.h"
#include "core/train/optimizer.h"
#include "core/train/random.h"
#include "core/train/saved_state.h"

namespace noflip {
namespace {

// Clipping and normalisation keep a ruined model finite, but its loss goes far above this. A sound
// one that is sure of the wrong label for a whole batch stays under 30.
constexpr double kRunawayLoss = 100;

absl::Status CheckRecipe(const Recipe& recipe) {
  if (recipe.epochs < 1 || recipe.batch_size < 1) {
    return absl::InvalidArgumentError(absl::StrCat("epochs and batch size must be 1 or more, not ",
                                                   recipe.epochs, " and ", recipe.batch_size));
  }
  for (const double rate : {recipe.learning_rate, recipe.head_learning_rate}) {
    if (!std::isfinite(rate) || rate < 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("a learning rate must be a number of 0 or more, not ", rate));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckContinues(const Network& start, const std::vector<std::string>& labels) {
  RETURN_IF_ERROR(CheckLabels(labels));
  if (std::ranges::mismatch(start.labels(), labels).in1 == start.labels().end()) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("the labels must begin with the checkpoint's own, in order");
}

absl::Status Diverged(int64_t step, int64_t steps, std::string_view sign, const Recipe& recipe) {
  return absl::FailedPreconditionError(
      absl::StrCat("training diverged at step ", step + 1, " of ", steps, ": ", sign,
                   "; try learning rates below ", recipe.learning_rate, " and, for the head, ",
                   recipe.head_learning_rate));
}

absl::StatusOr<NetworkPtr> RunSteps(const NetworkPtr& start, const std::vector<std::string>& labels,
                                    std::span<const Lesson> lessons, const Recipe& recipe,
                                    const Method& method, const Kernels& kernels,
                                    const TrainHooks& hooks) {
  Batches batches(lessons, recipe);
  const int64_t steps = batches.steps();
  Learner learner(start, labels, lessons, recipe.seed, kernels);
  Optimizer optimizer(learner.trainables(), recipe, method, steps, kernels);
  const bool saves = hooks.save && hooks.should_save;
  const std::string digest =
      saves || hooks.resume.size() > 0 ? TrainingDigest(*start, labels, lessons, recipe) : "";
  const Progress progress = hooks.progress ? hooks.progress : IgnoreProgress;

  int64_t step = RestoreState(hooks.resume, digest, optimizer.State(), kernels);
  RETURN_IF_ERROR(progress(step, steps));
  for (; step < steps; ++step) {
    const double loss = learner.ComputeGradients(
        batches.At(step), RandomFor(recipe.seed, Draw::kDropout, step), hooks.yield);
    if (!std::isfinite(loss) || loss > kRunawayLoss) {
      return Diverged(step, steps, absl::StrCat("the loss is ", loss), recipe);
    }
    if (!optimizer.Step(step)) return Diverged(step, steps, "the gradients overflow", recipe);
    if (step + 1 < steps && saves && hooks.should_save()) {
      RETURN_IF_ERROR(hooks.save(SaveState(digest, step + 1, optimizer.State(), kernels)));
    }
    RETURN_IF_ERROR(progress(step + 1, steps));
  }

  NetworkPtr trained = learner.ToNetwork(optimizer.Result(), optimizer.IdleDecay());
  for (const auto& [name, tensor] : trained->weights()) {
    if (!AllFinite(tensor.values())) return Diverged(steps - 1, steps, name + " overflows", recipe);
  }
  return trained;
}

}  // namespace

absl::StatusOr<NetworkPtr> Train(const NetworkPtr& start, const std::vector<std::string>& labels,
                                 std::span<const Example> examples, const Recipe& recipe,
                                 const Device& device, const TrainHooks& hooks) {
  return CatchExceptions([&]() -> absl::StatusOr<NetworkPtr> {
    ASSIGN_OR_RETURN(const Method* method, FindMethod(recipe.method));
    RETURN_IF_ERROR(CheckRecipe(recipe));
    RETURN_IF_ERROR(CheckContinues(*start, labels));
    ASSIGN_OR_RETURN(const std::vector<Lesson> lessons, EncodeExamples(*start, labels, examples));
    return RunSteps(start, labels, lessons, recipe, *method, device.kernels(), hooks);
  });
}

}  // namespace noflip
