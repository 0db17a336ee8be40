#include "core/base/printable.h"
#include "core/jobs/job_rows.h"
#include "core/jobs/model_source.h"
#include "core/jobs/training.h"
#include "core/jobs/vocabulary.h"
#include "core/weights/folder.h"

namespace noflip {

absl::Status Admit(v1::TrainRequest& request, Admission& admission) {
  RETURN_IF_ERROR(CheckModelName(request.model()));
  RETURN_IF_ERROR(CheckRequest(request.recipe(), /*has_unlabelled=*/false));
  if (const std::string& method = request.recipe().method();
      !method.empty() && method != kFinetune.name && method != kAveraged.name) {
    return absl::InvalidArgumentError(absl::StrCat(
        method, " is a method for updates; train a first checkpoint with finetune or averaged"));
  }
  if (request.train().empty()) return absl::InvalidArgumentError("training needs train rows");
  return AdmitSource(request.base(), admission);
}

absl::Status Run(const v1::TrainRequest& request, JobContext& job) {
  std::vector<std::string> warnings;
  LabelNames names = ModelLabels(job);
  ASSIGN_OR_RETURN(const Splits given, ReadGivenRows(job, names, warnings));
  const bool parses = LooksLikeTree(given.train.at(0).label());
  RETURN_IF_ERROR(CheckAnswersSuit(parses, given));
  if (const std::vector<std::string> labels = LabelsOf(given.train); labels.size() < 2) {
    return absl::InvalidArgumentError(absl::StrCat("every train row has the label ",
                                                   Quoted(labels.at(0)),
                                                   ", and a classifier needs two or more"));
  }
  RETURN_IF_ERROR(CheckNoMistypedLabel(names.known(), given));

  ASSIGN_OR_RETURN(const SourceFiles source, FetchSource(request.base(), job));
  const absl::StatusOr<NetworkPtr> base = ReadEncoder(source.files);
  RETURN_IF_ERROR(About(source.name, base.status()));
  RETURN_IF_ERROR(About(source.name, CheckVocabularyCovers(**base, given.train)));
  const MergedRows merged = MergeRows({.given = given, .key = KeyByTokens(*base)});
  const Splits& rows = merged.splits;
  warnings.insert(warnings.end(), merged.warnings.begin(), merged.warnings.end());
  if (rows.dev.empty()) warnings.emplace_back("there are no dev rows, so nothing was measured");

  const NetworkPtr start = (*base)->EncoderFor(parses ? TaskKind::kParse : TaskKind::kClassify);
  const Course course{.start = start,
                      .labels = LabelsToTrain({}, rows, warnings),
                      .examples = ExamplesOf(rows.train),
                      .runs = WithRequest(FirstRecipe(start->config(), rows.train.size()),
                                          request.recipe(), /*self_trains=*/false)};
  ASSIGN_OR_RETURN(const NetworkPtr trained, TrainRuns(job, course, rows.dev));
  ASSIGN_OR_RETURN(NewCheckpoint checkpoint,
                   WriteTrained(job, *trained, course, rows, v1::Checkpoint::ORIGIN_TRAINED));

  checkpoint.record().set_source(source.name);
  *checkpoint.record().mutable_tags() = request.tags();
  checkpoint.record().mutable_warnings()->Assign(warnings.begin(), warnings.end());
  return SucceedWithCheckpoint(job, std::move(checkpoint), rows.dev);
}

}  // namespace noflip
