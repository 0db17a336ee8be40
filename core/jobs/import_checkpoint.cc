#include <algorithm>

#include "core/base/error_info.h"
#include "core/base/reasons.h"
#include "core/checkpoint/folder.h"
#include "core/evaluate/new_labels.h"
#include "core/jobs/finish.h"
#include "core/jobs/workflows.h"
#include "core/update/job_rows.h"
#include "core/workflow/model_source.h"

namespace noflip {
namespace {

std::vector<std::string> LabelsGiven(const v1::ImportCheckpointRequest& request) {
  return {request.labels().begin(), request.labels().end()};
}

absl::Status CheckRowsAreItsOwn(const LabelNames& names, const Rows& rows) {
  RETURN_IF_ERROR(CheckNotNumbered(names.known(), rows));
  if (rows.empty() ||
      std::ranges::any_of(rows, [&](const v1::Row& row) { return names.Knows(row.label()); })) {
    return absl::OkStatus();
  }
  return WithReason(Refuse("no row has a label of the checkpoint, which ",
                           names.DescribeMissing(rows[0].label())),
                    reasons::kLabelsMismatch);
}

// Labels go by name, so a new spelling of one that the model has would count as another label.
absl::StatusOr<CheckpointPtr> ReadWithModelSpelling(const Files& files,
                                                    const std::vector<std::string>& given,
                                                    const LabelNames& names) {
  ASSIGN_OR_RETURN(CheckpointPtr checkpoint, ReadTrained(files, given));
  std::vector<std::string> labels = checkpoint->labels();
  const Task& task = checkpoint->task();
  for (std::string& row : labels) row = task.RenamedRow(row, names.Spelling(task.LabelOfRow(row)));
  return Distinct(labels).size() == Distinct(checkpoint->labels()).size()
             ? checkpoint->With(labels, checkpoint->weights())
             : checkpoint;
}

}  // namespace

absl::Status Admit(v1::ImportCheckpointRequest& request, JobAdmission& admission) {
  RETURN_IF_ERROR(CheckModelName(request.model()));
  if (!request.labels().empty())
    RETURN_IF_ERROR(CheckLabels(LabelsGiven(request), *Tasks().front()));
  return AdmitSource(request.source(), admission);
}

absl::Status Run(const v1::ImportCheckpointRequest& request, JobContext& job) {
  ASSIGN_OR_RETURN(const SourceFiles source, FetchSource(request.source(), job));
  job.Stage("reading");
  const absl::StatusOr<CheckpointPtr> checkpoint =
      ReadWithModelSpelling(source.files, LabelsGiven(request), ModelLabels(job));
  RETURN_IF_ERROR(About(source.name, checkpoint.status()));

  Warnings warnings;
  LabelNames names(LabelsOfRows((*checkpoint)->task(), (*checkpoint)->labels()));
  if (request.labels().empty() && names.Knows("LABEL_0")) {
    warnings.emplace_back(
        "its labels are LABEL_0, LABEL_1 and so on; give it labels when you import it");
  }
  ASSIGN_OR_RETURN(Splits given, ReadGivenRows(job, names, warnings));
  RETURN_IF_ERROR(ConformRows((*checkpoint)->task(), v1::TEXT_INPUT_EITHER, given));
  for (const Rows* side : {&given.train, &given.dev})
    RETURN_IF_ERROR(CheckRowsAreItsOwn(names, *side));
  const MergedRows merged =
      MergeRows({.given = given, .hold_out = false, .key = KeyByTokens(*checkpoint)});
  warnings.insert(warnings.end(), merged.warnings.begin(), merged.warnings.end());
  names.WarnOfUnknown(merged.splits.dev, warnings);

  ASSIGN_OR_RETURN(
      StagedCheckpoint staged,
      StageCheckpoint(job, **checkpoint, v1::Checkpoint::ORIGIN_IMPORTED, merged.splits));
  staged.record().set_source(source.name);
  *staged.record().mutable_tags() = request.tags();
  staged.record().mutable_warnings()->Assign(warnings.begin(), warnings.end());
  return SucceedWithCheckpoint(job, std::move(staged), merged.splits.dev);
}

}  // namespace noflip
