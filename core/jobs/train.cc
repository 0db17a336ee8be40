#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/checkpoint/folder.h"
#include "core/checkpoint/pooling.h"
#include "core/data/parts_format.h"
#include "core/jobs/finish.h"
#include "core/jobs/workflows.h"
#include "core/update/job_rows.h"
#include "core/update/training.h"
#include "core/update/vocabulary.h"
#include "core/workflow/model_source.h"

namespace noflip {
namespace {

// One file may have lists of labels, and another only rows with one label.
const Task& TaskForRows(const Rows& train) {
  const auto with_parts = std::ranges::find_if(
      train, [](const v1::Row& row) { return FormatOf(row.label()).parts() != nullptr; });
  return TaskForAnswer((with_parts == train.end() ? train.at(0) : *with_parts).label());
}

absl::Status CheckEnoughLabels(const Task& task, const Rows& train) {
  const std::vector<std::string> labels = LabelsOf(train);
  if (labels.empty())
    return Refuse("every train row has an empty list, so there is nothing to learn");
  if (WithRowsFor(task, {}, labels).size() > 1) return absl::OkStatus();
  return Refuse("every train row has the label ", Quoted(labels[0]), ", and ", task.traits().noun,
                " needs two or more");
}

// A stray row with two labels must not turn a classifier into a multi-label model.
absl::Status CheckListsAreMeant(const Task& task, const Rows& train) {
  constexpr size_t kAtLeastOneIn = 100;
  if (&task.format() != &LabelSetFormat()) return absl::OkStatus();
  const auto is_list = [](const v1::Row& row) { return LabelsIn(row.label()).size() != 1; };
  const size_t lists = std::ranges::count_if(train, is_list);
  if (lists == 0 || (lists > 1 && lists * kAtLeastOneIn >= train.size())) return absl::OkStatus();
  const v1::Row& first = *std::ranges::find_if(train, is_list);
  return Refuse(Quoted(first.text()), " has the answer ", QuotedAnswer("", first.label()), ", but ",
                train.size() - lists, " of ", train.size(), " train rows have exactly one label; ",
                "for a classifier give every row one, and for a multi-label model add more rows ",
                "that have several or none");
}

}  // namespace

absl::Status Admit(v1::TrainRequest& request, JobAdmission& admission) {
  RETURN_IF_ERROR(CheckModelName(request.model()));
  RETURN_IF_ERROR(CheckRequest(request.recipe(), /*has_unlabelled=*/false));
  ASSIGN_OR_RETURN(const Method* method, FindMethod(request.recipe().method()));
  if (!method->suits_first_checkpoint) {
    return Refuse(method->name, " is a method for updates; train a first checkpoint with ",
                  Alternatives(MethodNames(
                      [](const Method& other) { return other.suits_first_checkpoint; })));
  }
  if (request.train().empty()) return absl::InvalidArgumentError("training needs train rows");
  return AdmitSource(request.base(), admission);
}

absl::Status Run(const v1::TrainRequest& request, JobContext& job) {
  Warnings warnings;
  LabelNames names = ModelLabels(job);
  ASSIGN_OR_RETURN(Splits given, ReadGivenRows(job, names, warnings));
  const Task& task = TaskForRows(given.train);
  RETURN_IF_ERROR(ConformRows(task, v1::TEXT_INPUT_EITHER, given));
  RETURN_IF_ERROR(CheckEnoughLabels(task, given.train));
  RETURN_IF_ERROR(CheckListsAreMeant(task, given.train));
  RETURN_IF_ERROR(CheckNoMistypedLabel(names.known(), given));

  ASSIGN_OR_RETURN(const SourceFiles source, FetchSource(request.base(), job));
  const absl::StatusOr<CheckpointPtr> base = ReadEncoder(source.files);
  RETURN_IF_ERROR(About(source.name, base.status()));
  RETURN_IF_ERROR(About(source.name, CheckVocabularyCovers(**base, given.train)));
  const MergedRows merged = MergeRows({.given = given, .key = KeyByTokens(*base)});
  const Splits& rows = merged.splits;
  warnings.insert(warnings.end(), merged.warnings.begin(), merged.warnings.end());
  if (rows.dev.empty()) warnings.emplace_back("there are no dev rows, so nothing was measured");

  const Pooling own = (*base)->config().pooling;
  const absl::StatusOr<Pooling> pooling =
      own == Pooling::kStockHead ? ReadPooling(source.files) : own;
  RETURN_IF_ERROR(About(source.name, pooling.status()));
  const CheckpointPtr start = (*base)->EncoderFor(task, *pooling);
  const Runs runs = WithRequest(FirstRecipe(start->config(), rows.train.size()), request.recipe(),
                                /*self_trains=*/false);
  ASSIGN_OR_RETURN(TrainingSpec spec, WithProbe(job,
                                                {.start = start,
                                                 .labels = LabelsToTrain(task, {}, rows, warnings),
                                                 .examples = ExamplesOf(rows.train),
                                                 .runs = runs},
                                                rows.dev));
  ASSIGN_OR_RETURN(CheckpointPtr tuned, TrainRuns(job, spec, rows.dev));
  ASSIGN_OR_RETURN(tuned, WithDevThresholds(job, tuned, rows.dev));
  ASSIGN_OR_RETURN(spec.probe, WithDevThresholds(job, spec.probe, rows.dev));
  ASSIGN_OR_RETURN(const CheckpointPtr trained, BetterOnDev(job, spec, tuned, rows.dev));
  ASSIGN_OR_RETURN(StagedCheckpoint checkpoint,
                   StageTrained(job, *trained, spec, rows, v1::Checkpoint::ORIGIN_TRAINED));

  checkpoint.record().set_source(source.name);
  *checkpoint.record().mutable_tags() = request.tags();
  checkpoint.record().mutable_warnings()->Assign(warnings.begin(), warnings.end());
  return SucceedWithCheckpoint(job, std::move(checkpoint), rows.dev);
}

}  // namespace noflip
