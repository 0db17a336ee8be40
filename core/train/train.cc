#include "core/train/train.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/train/batches.h"
#include "core/train/optimizer.h"
#include "core/train/random.h"
#include "core/train/saved_state.h"
#include "core/train/teacher.h"
#include "core/train/technique.h"

namespace noflip {
namespace {

// Clipping and normalisation keep a ruined model finite, but its loss goes far above this. A sound
// one that is sure of the wrong label for a whole batch stays under 30.
constexpr double kRunawayLoss = 100;

absl::Status CheckContinues(const Network& start, const std::vector<std::string>& labels) {
  const auto [lacking, added] = std::ranges::mismatch(start.labels(), labels);
  std::vector<std::string> names = Distinct({labels.begin(), added});
  names.insert(names.end(), added, labels.end());
  RETURN_IF_ERROR(CheckLabels(names, start.config().task));
  if (lacking == start.labels().end()) return absl::OkStatus();
  return absl::InvalidArgumentError("the labels must begin with the checkpoint's own, in order");
}

absl::Status Diverged(int64_t step, int64_t steps, std::string_view sign, const Recipe& recipe) {
  return absl::FailedPreconditionError(
      absl::StrCat("training diverged at step ", step + 1, " of ", steps, ": ", sign,
                   "; try learning rates below ", recipe.learning_rate, " and, for the head, ",
                   recipe.head_learning_rate));
}

// In a random order, and no more than the run has room for.
absl::StatusOr<std::vector<Lesson>> UnlabelledLessons(const Guidance& guidance, size_t labelled,
                                                      const Recipe& recipe, const Kernels& kernels,
                                                      const TrainHooks& hooks) {
  if (guidance.teacher == nullptr) return std::vector<Lesson>();
  std::vector<std::string_view> texts(guidance.unlabelled.begin(), guidance.unlabelled.end());
  std::ranges::shuffle(texts, RandomFor(recipe.run_seed(), Draw::kUnlabelled));
  texts.resize(std::min(texts.size(), Batches::RoomForUnlabelled(labelled, recipe)));
  std::vector<Lesson> lessons = EncodeTexts(*guidance.teacher, texts);
  RETURN_IF_ERROR(guidance.teacher->config().task == TaskKind::kParse
                      ? TeachAnswers(guidance.teacher, kernels, hooks, lessons)
                      : Teach(guidance.teacher, {}, kernels, hooks, lessons));
  return lessons;
}

absl::StatusOr<NetworkPtr> RunSteps(const Workbench& bench, const Method& method, Batches batches,
                                    Technique& technique, std::string_view digest) {
  const Recipe& recipe = bench.recipe;
  const TrainHooks& hooks = bench.hooks;
  const int64_t steps = batches.steps();
  Optimizer optimizer(bench.learner.trainables(), recipe, method, steps, bench.kernels);
  int64_t step = RestoreState(hooks.resume, digest, optimizer.State(), bench.kernels);
  RETURN_IF_ERROR(hooks.progress(step, steps));
  for (; step < steps; ++step) {
    std::vector<Lesson> batch = batches.At(step);
    technique.BeforeForward(step, batch);
    const double loss = bench.learner.ComputeGradients(
        batch, RandomFor(recipe.run_seed(), Draw::kDropout, step), hooks.yield);
    if (!std::isfinite(loss) || loss > kRunawayLoss) {
      return Diverged(step, steps, absl::StrCat("the loss is ", loss), recipe);
    }
    technique.AfterBackward(step);
    if (!optimizer.Step(step, hooks.yield))
      return Diverged(step, steps, "the gradients overflow", recipe);
    technique.AfterStep(method.plan(step, steps));
    if (step + 1 < steps && hooks.should_save && hooks.should_save()) {
      RETURN_IF_ERROR(hooks.save(SaveState(digest, step + 1, optimizer.State(), bench.kernels)));
    }
    RETURN_IF_ERROR(hooks.progress(step + 1, steps));
  }

  NetworkPtr trained = bench.learner.ToNetwork(optimizer.Result(), optimizer.IdleDecay());
  for (const auto& [name, tensor] : trained->weights()) {
    if (!AllFinite(tensor.values())) return Diverged(steps - 1, steps, name + " overflows", recipe);
  }
  return technique.Finish(std::move(trained));
}

}  // namespace

absl::StatusOr<NetworkPtr> Train(const NetworkPtr& start, const std::vector<std::string>& labels,
                                 std::span<const Example> examples, const Recipe& recipe,
                                 const Device& device, const TrainHooks& hooks,
                                 const Guidance& guidance) {
  return CatchExceptions([&]() -> absl::StatusOr<NetworkPtr> {
    const Kernels& kernels = device.kernels();
    ASSIGN_OR_RETURN(const Method* method, FindMethod(recipe.method));
    RETURN_IF_ERROR(CheckRecipe(recipe));
    RETURN_IF_ERROR(CheckSuits(*method, start->config().task));
    RETURN_IF_ERROR(CheckContinues(*start, labels));
    if (method->needs_importance && guidance.importance == nullptr) {
      return absl::InternalError(absl::StrCat(method->name, " was given no importance"));
    }
    std::vector<Example> all(examples.begin(), examples.end());
    if (method->further_examples != nullptr) {
      std::ranges::move(method->further_examples(examples, guidance.held_out),
                        std::back_inserter(all));
    }
    ASSIGN_OR_RETURN(std::vector<Lesson> lessons,
                     EncodeExamples(*start, HeadsOf(labels, guidance.second_head), all));
    ASSIGN_OR_RETURN(std::vector<Lesson> unlabelled,
                     UnlabelledLessons(guidance, all.size(), recipe, kernels, hooks));
    std::ranges::move(unlabelled, std::back_inserter(lessons));

    Learner learner(start, labels, lessons, recipe.seed, kernels, guidance.second_head);
    const Workbench bench = {
        start, recipe, guidance, learner, std::span(lessons).first(all.size()), kernels, hooks};
    ASSIGN_OR_RETURN(
        const std::unique_ptr<Technique> technique,
        method->technique != nullptr ? method->technique(bench) : std::make_unique<Technique>());
    const bool keeps_state = hooks.should_save || hooks.resume.size() > 0;
    return RunSteps(bench, *method, Batches(lessons, all.size(), recipe), *technique,
                    keeps_state ? TrainingDigest(*start, labels, lessons, recipe) : "");
  });
}

}  // namespace noflip
