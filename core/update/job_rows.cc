#include "core/update/job_rows.h"

#include "core/base/error_info.h"
#include "core/base/reasons.h"
#include "core/evaluate/conform_rows.h"
#include "core/evaluate/new_labels.h"
#include "core/predict/text_input.h"
#include "core/store/datasets.h"

namespace noflip {

absl::StatusOr<Splits> ReadGivenRows(JobContext& job, LabelNames& names, Warnings& warnings) {
  Splits given;
  ASSIGN_OR_RETURN(given.train, job.ReadRows("train"));
  ASSIGN_OR_RETURN(given.dev, job.ReadRows("dev"));
  names.Respell(given.train, warnings);
  names.Respell(given.dev, warnings);
  return given;
}

absl::Status ConformRows(const Task& task, v1::TextInput input, Splits& rows) {
  if (input == v1::TEXT_INPUT_EITHER) input = InputFor(task, rows.train, rows.dev);
  RETURN_IF_ERROR(ConformRows(task, input, rows.train));
  return ConformRows(task, input, rows.dev);
}

absl::Status CheckNoMistypedLabel(const std::set<std::string>& known, const Splits& rows) {
  Rows all = rows.train;
  all.insert(all.end(), rows.dev.begin(), rows.dev.end());
  return CheckNoMistypedLabel(known, all);
}

LabelNames ModelLabels(const JobContext& job) {
  const absl::StatusOr<Servable> live = job.Resolve({});
  return LabelNames(live.ok() ? live->Labels() : std::vector<std::string>());
}

absl::StatusOr<Splits> ReadRowsOf(Registry& registry, const Servable& from) {
  ASSIGN_OR_RETURN(Splits rows, ReadMarkedRowsOf(registry, from));
  for (Rows* side : {&rows.train, &rows.dev}) std::ranges::for_each(*side, &v1::Row::clear_changed);
  return rows;
}

absl::StatusOr<Splits> ReadMarkedRowsOf(Registry& registry, const Servable& from) {
  const Servable target = FindRowsOwner(registry, from);
  Splits rows;
  ASSIGN_OR_RETURN(rows.train, ReadDataset(registry, target.train_dataset()));
  ASSIGN_OR_RETURN(rows.dev, ReadDataset(registry, target.dev_dataset()));
  return rows;
}

absl::Status CheckHasDev(const Rows& dev) {
  if (!dev.empty()) return absl::OkStatus();
  return WithReason(absl::FailedPreconditionError("there are no dev rows to measure an update on"),
                    reasons::kNoDevRows);
}

}  // namespace noflip
