#include "core/update/guard_plan.h"

#include <algorithm>
#include <cmath>

#include "core/checkpoint/blend.h"
#include "core/evaluate/answers.h"
#include "core/flips/barrier.h"
#include "core/store/rows.h"

namespace noflip {
namespace {

// These two set the path of alpha, and were chosen on MASSIVE's traffic rows. The bonus removes
// flips more cheaply than blending does, but only blending helps where new is sure and wrong. The
// bonus is a share of new's typical margin, so that it does not depend on how overconfident a model
// is.
constexpr double kWeightShare = 0.4;
constexpr double kBonusPerMargin = 0.25;

// The median gap between a model's first two logits. For an answer with parts, it is the log odds
// of its least sure choice.
absl::StatusOr<double> MedianMargin(PredictorCache& predictors, const StoredCheckpoint& checkpoint,
                                    const Rows& rows, const ProgressCallback& progress) {
  ASSIGN_OR_RETURN(const PredictorPtr predictor, predictors.Borrow(WeightsKey(checkpoint)));
  const bool has_parts = checkpoint.task().format().parts() != nullptr;
  std::vector<double> margins;
  RETURN_IF_ERROR(
      predictor->ForEachAnswer(TextsOf(rows), {.top_k = 2}, progress, [&](const Answer& answer) {
        // A probability in fp32 can be 0 or 1.
        const double rival =
            has_parts ? std::min<double>(std::max(1.0 - answer.score, 1e-7), answer.score)
                      : std::max(double{answer.top.back().score}, 1e-30);
        margins.push_back(std::log(answer.score / rival));
      }));
  const auto middle = margins.begin() + std::ssize(margins) / 2;
  std::ranges::nth_element(margins, middle);
  return *middle;
}

absl::StatusOr<bool> BlendWell(PredictorCache& predictors, const StoredCheckpoint& old_side,
                               const StoredCheckpoint& new_side, const Rows& dev,
                               const ProgressCallback& progress) {
  ASSIGN_OR_RETURN(const CheckpointPtr old_end, predictors.Load(old_side));
  ASSIGN_OR_RETURN(const CheckpointPtr new_end, predictors.Load(new_side));
  if (!CheckBlendable(*old_end, *new_end).ok()) return false;
  // The search for a barrier compares the middle with the ends and with their neighbours.
  std::vector<WeightsKey> keys;
  for (const int step : {0, 1, 6, 10, 14, Alpha::kGridSteps - 1, Alpha::kGridSteps})
    keys.emplace_back(old_side, new_side, Alpha::OnGrid(step));
  ASSIGN_OR_RETURN(const AnswerTable table,
                   AnswerRows(predictors, keys.back(), keys, dev, progress));
  return !FindBarrier(table);
}

}  // namespace

absl::StatusOr<v1::BlendKind> ChooseBlend(v1::BlendKind requested, const Servable& old) {
  RETURN_IF_ERROR(CheckBlendKind(requested, old.task()));
  for (const v1::BlendKind kind : {requested, old.model.blend()}) {
    if (kind != v1::BLEND_KIND_UNSPECIFIED && CheckBlendKind(kind, old.task()).ok()) return kind;
  }
  return v1::BLEND_KIND_PLAIN;
}

absl::StatusOr<v1::Guard> PlanGuard(JobContext& job, const StoredCheckpoint& old_side,
                                    const StoredCheckpoint& new_side, const Rows& dev,
                                    bool fine_tuned) {
  const ProgressCallback progress = job.Stage("evaluating");
  ASSIGN_OR_RETURN(const double margin, MedianMargin(job.predictors(), new_side, dev,
                                                     progress.Step(0, fine_tuned ? 1 : 2)));
  ASSIGN_OR_RETURN(const bool blends, fine_tuned ? true
                                                 : BlendWell(job.predictors(), old_side, new_side,
                                                             dev, progress.Step(1, 2)));
  ASSIGN_OR_RETURN(const v1::Model model, job.registry().Get<v1::Model>(job.model(), job.model()));
  v1::Guard guard;
  guard.set_min_score(model.min_score());
  guard.set_weight_share(blends ? kWeightShare : 0);
  guard.set_bonus_scale(kBonusPerMargin * margin);
  return guard;
}

absl::StatusOr<StagedEarlierModels> StageEarlierModels(JobContext& job, const Servable& old,
                                                       const Renames& renames) {
  StagedEarlierModels earlier{old.EarlierModelsAt(old.alpha)};
  const auto is_renamed = [&](const std::string& label) { return renames.contains(label); };
  if (earlier.models.empty() || std::ranges::none_of(old.LabelsServed(), is_renamed))
    return earlier;

  // A merged label would meet the guard differently from its parts. So the renamed weights ask the
  // weights that were served, under their own guard and names, and take that answer. Its logit is
  // always within the first bonus, so every answer stays as it was, but for its name.
  GuardSettings& first = earlier.models[0].settings;
  if (old.old_side.record.origin() == v1::Checkpoint::ORIGIN_RENAMED &&
      old.key().SameWeights(old.OldKey())) {
    // The served weights are such a renamed copy themselves, so one model can stand for both.
    for (auto& [label, name] : first.renames) {
      if (renames.contains(name)) name = renames.at(name);
    }
    first.renames.insert(renames.begin(), renames.end());
    return earlier;
  }
  ASSIGN_OR_RETURN(StagedCheckpoint served, StageBlend(job, old));
  EarlierModel unrenamed{served.stored, {first.bonus, renames, first.min_score}};
  earlier.models.insert(earlier.models.begin(), std::move(unrenamed));
  earlier.staged.push_back(std::move(served));
  return earlier;
}

}  // namespace noflip
