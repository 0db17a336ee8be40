#include "core/jobs/job_rows.h"

#include "core/base/printable.h"
#include "core/evaluate/ensembles.h"
#include "core/evaluate/lineage.h"
#include "core/evaluate/new_labels.h"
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

absl::Status CheckNoMistypedLabel(const std::set<std::string>& known, const Splits& rows) {
  Rows all = rows.train;
  all.insert(all.end(), rows.dev.begin(), rows.dev.end());
  return CheckNoMistypedLabel(known, all);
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

absl::Status TestRows::CheckSomeLeft() const {
  if (!rows.empty()) return absl::OkStatus();
  return Refuse(
      "every row was trained on, so none is left to measure; give rows that the model has never "
      "seen");
}

absl::StatusOr<TestRows> PrepareTestRows(JobContext& job, std::span<const Target> targets,
                                         Rows rows, std::vector<std::string>& warnings) {
  RETURN_IF_ERROR(CheckAnswersSuit(targets[0].parses(), rows));
  LabelNames names(targets[0], AllLabels(targets));
  names.Respell(rows, warnings);
  RETURN_IF_ERROR(CheckNotNumbered(names.known(), rows));
  ASSIGN_OR_RETURN(const std::vector<bool> trained,
                   FindTrainedRows(job.runtime(), targets, rows, warnings));
  TestRows test;
  size_t retired = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (names.Retires(rows[i].label())) {
      ++retired;
    } else if (trained[i]) {
      ++test.trained;
    } else {
      test.unknown += !names.Knows(rows[i].label());
      test.rows.push_back(std::move(rows[i]));
      test.places.push_back(static_cast<int>(i) + 1);
    }
  }
  if (retired > 0 && retired == rows.size())
    return Refuse("every row has a label that was retired");
  if (retired > 0) warnings.push_back("left out for a retired label: " + Counted(retired, "row"));
  if (test.trained > 0) warnings.push_back(SayLeftOut(test.trained, rows.size()));
  names.WarnOfUnknown(test.rows, warnings);
  return test;
}

}  // namespace noflip
