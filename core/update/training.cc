#include "core/update/training.h"

#include "core/base/wording.h"
#include "core/evaluate/answers.h"
#include "core/predict/model_predictor.h"
#include "core/train/linear_probe.h"
#include "core/train/thresholds.h"

namespace noflip {
namespace {

constexpr int kFewRowsForLabel = 3;

}  // namespace

std::vector<std::string> LabelsToTrain(const Task& task, const std::vector<std::string>& head,
                                       const Splits& rows, Warnings& warnings) {
  const std::vector<std::string> known = LabelsOfRows(task, head);
  const std::vector<std::string> in_train = LabelsOf(rows.train);
  std::set<std::string> added(in_train.begin(), in_train.end());
  for (const std::string& label : LabelsOf(rows.dev)) added.insert(label);
  for (const std::string& label : known) added.erase(label);
  std::vector<std::string> untaught;
  std::ranges::set_difference(added, in_train, std::back_inserter(untaught));
  if (!untaught.empty()) {
    warnings.push_back(
        absl::StrCat("these labels have dev rows but no train rows, so they are not "
                     "learnt: ",
                     ListedQuoted(untaught)));
  }
  std::map<std::string, int> counts;
  for (const v1::Row& row : rows.train) {
    for (const std::string& label : LabelsIn(row.label())) ++counts[label];
  }
  std::vector<std::string> rare;
  for (const std::string& label : known.empty() ? std::set<std::string>() : added) {
    if (counts[label] > 0 && counts[label] < kFewRowsForLabel) rare.push_back(label);
  }
  if (!rare.empty()) {
    warnings.push_back(
        absl::StrCat("it adds labels that have only a row or two, and will hardly be learnt: ",
                     ListedQuoted(rare)));
  }
  return WithRowsFor(task, head, std::vector(added.begin(), added.end()));
}

absl::StatusOr<TrainingSpec> WithProbe(JobContext& job, TrainingSpec spec, const Rows& dev) {
  if (spec.start->config().pooling == Pooling::kStockHead ||
      spec.labels.size() == spec.start->labels().size())
    return spec;
  ASSIGN_OR_RETURN(spec.probe, FitLinearProbe(*spec.start, spec.labels, spec.examples, TextsOf(dev),
                                              job.backend(), job.Stage("probing")));
  return spec;
}

absl::StatusOr<CheckpointPtr> WithDevThresholds(JobContext& job, CheckpointPtr trained,
                                                const Rows& dev) {
  if (!trained || !trained->task().traits().has_thresholds || dev.empty()) return trained;
  std::vector<std::string_view> truths;
  for (const v1::Row& row : dev) truths.emplace_back(row.label());
  return WithThresholds(trained, TextsOf(dev), truths, job.backend(), job.Stage("evaluating"));
}

absl::StatusOr<CheckpointPtr> BetterOnDev(JobContext& job, const TrainingSpec& spec,
                                          CheckpointPtr trained, const Rows& dev) {
  if (!spec.probe || dev.empty()) return trained;
  const ProgressCallback progress = job.Stage("evaluating");
  std::array<int, 2> right = {};
  for (int side = 0; const CheckpointPtr& checkpoint : {spec.probe, trained}) {
    ASSIGN_OR_RETURN(const PredictorPtr predictor, ModelPredictor::Load(checkpoint, job.backend()));
    ASSIGN_OR_RETURN(const std::vector<Answer> answers,
                     predictor->Predict(TextsOf(dev), {}, progress.Step(side, 2)));
    for (size_t row = 0; row < dev.size(); ++row)
      right[side] += answers[row].label == dev[row].label() ? 1 : 0;
    ++side;
  }
  return right[1] >= right[0] ? trained : spec.probe;
}

absl::StatusOr<StagedCheckpoint> StageTrained(JobContext& job, const LoadedCheckpoint& trained,
                                              const TrainingSpec& spec, const Splits& rows,
                                              v1::Checkpoint::Origin origin) {
  job.Stage("saving");
  Splits recorded = rows;
  const auto repeats = std::ranges::unique(recorded.train, {}, &v1::Row::text);
  recorded.train.erase(repeats.begin(), repeats.end());
  ASSIGN_OR_RETURN(StagedCheckpoint staged, StageCheckpoint(job, trained, origin, recorded));
  v1::Checkpoint& record = staged.record();
  *record.mutable_recipe() = spec.runs.Record();
  record.set_head_only(&trained == spec.probe.get());
  record.set_unlabelled_rows(static_cast<int>(spec.unlabelled.size()));
  record.set_training_seconds(job.spec().training_seconds());
  return staged;
}

}  // namespace noflip
