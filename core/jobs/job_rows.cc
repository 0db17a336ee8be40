#include "core/jobs/job_rows.h"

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

absl::StatusOr<Splits> ReadRowsOf(Registry& registry, const Target& target) {
  Splits rows;
  ASSIGN_OR_RETURN(rows.train, ReadDataset(registry, target.train_dataset()));
  ASSIGN_OR_RETURN(rows.dev, ReadDataset(registry, target.dev_dataset()));
  return rows;
}

absl::StatusOr<Rows> ReadTestRows(JobContext& job, const Target& target, const Target& old,
                                  std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(Rows rows, job.ReadRows("data"));
  std::vector<std::string> labels = target.Labels();
  for (const std::string& label : old.Labels()) labels.push_back(label);
  LabelNames names(labels);
  names.Respell(rows, warnings);
  names.WarnOfUnknown(rows, warnings);

  Texts trained;
  for (const StoredCheckpoint* side : {&target.old_side, &target.new_side}) {
    ASSIGN_OR_RETURN(const Rows train, ReadDataset(job.registry(), side->record.train_dataset()));
    trained.merge(TextSet(train));
  }
  WarnOfTrainedRows(rows, trained, warnings);
  return rows;
}

}  // namespace noflip
