#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/checkpoint/folder.h"
#include "core/checkpoint/pooling.h"
#include "core/jobs/finish.h"
#include "core/jobs/workflows.h"
#include "core/update/job_rows.h"
#include "core/update/training.h"
#include "core/update/vocabulary.h"
#include "core/workflow/model_source.h"

namespace noflip {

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
  ASSIGN_OR_RETURN(const Splits given, ReadGivenRows(job, names, warnings));
  const Task& task = TaskForAnswer(given.train.at(0).label());
  RETURN_IF_ERROR(CheckAnswerFormat(task, given));
  if (const std::vector<std::string> labels = LabelsOf(given.train); labels.size() < 2) {
    return absl::InvalidArgumentError(absl::StrCat("every train row has the label ",
                                                   Quoted(labels.at(0)),
                                                   ", and a classifier needs two or more"));
  }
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
  ASSIGN_OR_RETURN(const TrainingSpec spec, WithProbe(job,
                                                      {.start = start,
                                                       .labels = LabelsToTrain({}, rows, warnings),
                                                       .examples = ExamplesOf(rows.train),
                                                       .runs = runs},
                                                      rows.dev));
  ASSIGN_OR_RETURN(const CheckpointPtr tuned, TrainRuns(job, spec, rows.dev));
  ASSIGN_OR_RETURN(const CheckpointPtr trained, BetterOnDev(job, spec, tuned, rows.dev));
  ASSIGN_OR_RETURN(StagedCheckpoint checkpoint,
                   StageTrained(job, *trained, spec, rows, v1::Checkpoint::ORIGIN_TRAINED));

  checkpoint.record().set_source(source.name);
  *checkpoint.record().mutable_tags() = request.tags();
  checkpoint.record().mutable_warnings()->Assign(warnings.begin(), warnings.end());
  return SucceedWithCheckpoint(job, std::move(checkpoint), rows.dev);
}

}  // namespace noflip
