#include "core/train/train.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/base/text_pair.h"
#include "core/train/batches.h"
#include "core/train/callback.h"
#include "core/train/examples.h"
#include "core/train/optimizer.h"
#include "core/train/random.h"
#include "core/train/saved_state.h"
#include "core/train/teacher.h"

namespace noflip {
namespace {

// Clipping and normalisation keep a ruined model finite, but its loss goes far above this. A sound
// one that is sure of the wrong label for a whole batch stays under 30.
constexpr double kRunawayLoss = 100;

absl::Status CheckContinues(const LoadedCheckpoint& start, const std::vector<std::string>& labels) {
  const auto [lacking, added] = std::ranges::mismatch(start.labels(), labels);
  std::vector<std::string> names = Distinct({labels.begin(), added});
  names.insert(names.end(), added, labels.end());
  RETURN_IF_ERROR(CheckLabels(names, start.task()));
  if (lacking == start.labels().end()) return absl::OkStatus();
  return absl::InvalidArgumentError("the labels must begin with the checkpoint's own, in order");
}

absl::Status Diverged(int64_t step, int64_t steps, std::string_view sign, const Recipe& recipe) {
  return absl::FailedPreconditionError(
      absl::StrCat("training diverged at step ", step + 1, " of ", steps, ": ", sign,
                   "; try learning rates below ", recipe.learning_rate, " and, for the head, ",
                   recipe.head_learning_rate));
}

// The unlabelled texts with the teacher's targets, in a random order, and no more than the run has
// room for.
absl::StatusOr<std::vector<EncodedExample>> LabelWithTeacher(const AuxiliaryInputs& auxiliary,
                                                             size_t labelled, const Recipe& recipe,
                                                             const Backend& backend,
                                                             const TrainHooks& hooks) {
  if (auxiliary.teacher == nullptr) return std::vector<EncodedExample>();
  std::vector<std::string_view> texts(auxiliary.unlabelled.begin(), auxiliary.unlabelled.end());
  std::ranges::shuffle(texts, RandomFor(recipe.run_seed(), RandomStream::kUnlabelled));
  texts.resize(std::min(texts.size(), Batches::RoomForUnlabelled(labelled, recipe)));
  std::vector<EncodedExample> examples = EncodeTexts(*auxiliary.teacher, texts);
  RETURN_IF_ERROR(auxiliary.teacher->task().traits().label_probabilities
                      ? AddSoftLabels(auxiliary.teacher, {}, backend, hooks, examples)
                      : AddPseudoLabels(auxiliary.teacher, backend, hooks, examples));
  return examples;
}

absl::StatusOr<CheckpointPtr> RunSteps(const TrainerState& state, Batches batches,
                                       TrainerCallback& callback, std::string_view digest) {
  const Recipe& recipe = state.recipe;
  const TrainHooks& hooks = state.hooks;
  const int64_t steps = batches.steps();
  Optimizer optimizer(state.trainer.trainables(), recipe, steps, state.kernels);
  int64_t step = RestoreState(hooks.resume, digest, optimizer.State(), state.kernels);
  RETURN_IF_ERROR(hooks.progress(step, steps));
  for (; step < steps; ++step) {
    std::vector<EncodedExample> batch = batches.At(step);
    callback.BeforeForward(step, batch);
    const double loss = state.trainer.ComputeGradients(
        batch, RandomFor(recipe.run_seed(), RandomStream::kDropout, step), hooks.yield);
    if (!std::isfinite(loss) || loss > kRunawayLoss) {
      return Diverged(step, steps, absl::StrCat("the loss is ", loss), recipe);
    }
    callback.AfterBackward(step);
    if (!optimizer.Step(step, hooks.yield))
      return Diverged(step, steps, "the gradients overflow", recipe);
    callback.AfterStep(optimizer.RateAt(step));
    if (step + 1 < steps && hooks.should_save && hooks.should_save()) {
      RETURN_IF_ERROR(hooks.save(SaveState(digest, step + 1, optimizer.State(), state.kernels)));
    }
    RETURN_IF_ERROR(hooks.progress(step + 1, steps));
  }

  CheckpointPtr trained = state.trainer.ToCheckpoint(optimizer.Result(), optimizer.IdleDecay());
  for (const auto& [name, tensor] : trained->weights()) {
    if (!AllFinite(tensor.values())) return Diverged(steps - 1, steps, name + " overflows", recipe);
  }
  return callback.Finish(std::move(trained));
}

}  // namespace

absl::StatusOr<CheckpointPtr> Train(const CheckpointPtr& start,
                                    const std::vector<std::string>& labels,
                                    std::span<const Example> examples, const Recipe& recipe,
                                    const Backend& backend, const TrainHooks& hooks,
                                    const AuxiliaryInputs& auxiliary) {
  return CatchExceptions([&]() -> absl::StatusOr<CheckpointPtr> {
    const Kernels& kernels = backend.kernels();
    ASSIGN_OR_RETURN(const Method* method, FindMethod(recipe.method));
    RETURN_IF_ERROR(CheckRecipe(recipe));
    RETURN_IF_ERROR(CheckSuits(*method, start->task()));
    RETURN_IF_ERROR(CheckContinues(*start, labels));
    if (method->needs_single_texts && !examples.empty() && IsPair(examples[0].text)) {
      return Refuse("the method ", method->name,
                    " is for single texts; pairs take any other, such as finetune");
    }
    if (method->needs_fisher && auxiliary.fisher == nullptr) {
      return absl::InternalError(absl::StrCat(method->name, " was given no Fisher information"));
    }
    std::vector<Example> all(examples.begin(), examples.end());
    if (method->extra_examples != nullptr) {
      std::ranges::move(method->extra_examples(examples, auxiliary.held_out),
                        std::back_inserter(all));
    }
    ASSIGN_OR_RETURN(std::vector<EncodedExample> encoded,
                     EncodeExamples(*start, HeadsOf(labels, auxiliary.second_head), all));
    ASSIGN_OR_RETURN(std::vector<EncodedExample> unlabelled,
                     LabelWithTeacher(auxiliary, all.size(), recipe, backend, hooks));
    std::ranges::move(unlabelled, std::back_inserter(encoded));

    Trainer trainer(start, labels, encoded, recipe.seed, kernels, auxiliary);
    const TrainerState state = {
        start, recipe, auxiliary, trainer, std::span(encoded).first(all.size()), backend, hooks};
    ASSIGN_OR_RETURN(const std::unique_ptr<TrainerCallback> callback,
                     method->callback != nullptr ? method->callback(state)
                                                 : std::make_unique<TrainerCallback>());
    const bool keeps_state = hooks.should_save || hooks.resume.size() > 0;
    return RunSteps(state, Batches(encoded, all.size(), recipe), *callback,
                    keeps_state ? TrainingDigest(*start, labels, encoded, recipe) : "");
  });
}

}  // namespace noflip
