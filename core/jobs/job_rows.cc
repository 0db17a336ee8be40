#include "core/jobs/job_rows.h"

#include "core/base/printable.h"
#include "core/evaluate/lineage.h"
#include "core/store/datasets.h"

namespace noflip {

absl::StatusOr<Splits> ReadGivenRows(JobContext& job, LabelNames& names,
                                     std::vector<std::string>& warnings) {
  Splits given;
  ASSIGN_OR_RETURN(given.train, job.ReadRows("train"));
  ASSIGN_OR_RETURN(given.dev, job.ReadRows("dev"));
  names.Respell(given.train, warnings);
  names.Respell(given.dev, warnings);
  return given;
}

absl::Status CheckAnswersSuit(bool parses, const Splits& rows) {
  RETURN_IF_ERROR(CheckAnswersSuit(parses, rows.train));
  return CheckAnswersSuit(parses, rows.dev);
}

LabelNames ModelLabels(const JobContext& job) {
  const absl::StatusOr<Target> live = job.runtime().Resolve(job.model(), {});
  return LabelNames(live.ok() ? live->Labels() : std::vector<std::string>());
}

absl::StatusOr<Splits> ReadRowsOf(Registry& registry, const Target& from) {
  ASSIGN_OR_RETURN(Splits rows, ReadMarkedRowsOf(registry, from));
  for (Rows* side : {&rows.train, &rows.dev}) std::ranges::for_each(*side, &v1::Row::clear_changed);
  return rows;
}

absl::StatusOr<Splits> ReadMarkedRowsOf(Registry& registry, const Target& from) {
  const Target target = RowsOwner(registry, from);
  Splits rows;
  ASSIGN_OR_RETURN(rows.train, ReadDataset(registry, target.train_dataset()));
  ASSIGN_OR_RETURN(rows.dev, ReadDataset(registry, target.dev_dataset()));
  return rows;
}

absl::Status LeaveOutRetired(const LabelNames& names, Rows& rows,
                             std::vector<std::string>& warnings) {
  const size_t retired =
      std::erase_if(rows, [&](const v1::Row& row) { return names.Retires(row.label()); });
  if (retired == 0) return absl::OkStatus();
  if (rows.empty()) return absl::InvalidArgumentError("every row has a label that was retired");
  warnings.push_back("left out for a retired label: " + Counted(retired, "row"));
  return absl::OkStatus();
}

absl::StatusOr<Rows> ReadTestRows(JobContext& job, const Target& target, const Target& old,
                                  std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(Rows rows, job.ReadRows("data"));
  RETURN_IF_ERROR(CheckAnswersSuit(target.parses(), rows));
  LabelNames names(target, old.Labels());
  names.Respell(rows, warnings);
  RETURN_IF_ERROR(LeaveOutRetired(names, rows, warnings));
  names.WarnOfUnknown(rows, warnings);

  ASSIGN_OR_RETURN(Texts trained, ReadTrainedTexts(job.registry(), target));
  if (!old.key().SameWeights(target.key())) {
    ASSIGN_OR_RETURN(Texts trained_by_old, ReadTrainedTexts(job.registry(), old));
    trained.merge(trained_by_old);
  }
  WarnOfTrainedRows(rows, trained, warnings);
  return rows;
}

}  // namespace noflip
