#pragma once

#include <string>
#include <vector>

#include "core/evaluate/label_names.h"
#include "core/jobs/job_context.h"
#include "core/jobs/splits.h"

// The rows that a job works on.
namespace noflip {

// Its request's train and dev rows, with their labels spelt as `names` has them.
absl::StatusOr<Splits> ReadGivenRows(JobContext& job, LabelNames& names,
                                     std::vector<std::string>& warnings);

absl::Status CheckAnswersSuit(bool parses, const Splits& rows);

// Those of the job's model, if it exists yet.
LabelNames ModelLabels(const JobContext& job);

// The rows that an update starts with. None is marked as changed: that was in an earlier one.
absl::StatusOr<Splits> ReadRowsOf(Registry& registry, const Target& from);

// The same with their marks.
absl::StatusOr<Splits> ReadMarkedRowsOf(Registry& registry, const Target& from);

// Warns if there are such rows, and fails if there are no others.
absl::Status LeaveOutRetired(const LabelNames& names, Rows& rows,
                             std::vector<std::string>& warnings);

// Its request's data, for measuring `target` against `old`. Warns of rows with an unknown label,
// and of rows that either was trained on.
absl::StatusOr<Rows> ReadTestRows(JobContext& job, const Target& target, const Target& old,
                                  std::vector<std::string>& warnings);

}  // namespace noflip
