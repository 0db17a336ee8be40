#pragma once

#include <set>
#include <string>

#include "core/evaluate/label_names.h"
#include "core/update/splits.h"
#include "core/workflow/job_context.h"

// The rows that a job works on.
namespace noflip {

// Its request's train and dev rows, with their labels spelt as `names` has them.
absl::StatusOr<Splits> ReadGivenRows(JobContext& job, LabelNames& names, Warnings& warnings);

// Even where the model reads either kind of input, its rows must all be of one.
absl::Status ConformRows(const Task& task, v1::TextInput input, Splits& rows);
absl::Status CheckNoMistypedLabel(const std::set<std::string>& known, const Splits& rows);

// Returns the labels of the job's model, or none if the model does not exist yet.
LabelNames ModelLabels(const JobContext& job);

// Returns the rows that an update inherits. None is marked as changed, since those changes belong
// to earlier updates.
absl::StatusOr<Splits> ReadRowsOf(Registry& registry, const Servable& from);

// Returns the same rows with their marks.
absl::StatusOr<Splits> ReadMarkedRowsOf(Registry& registry, const Servable& from);

// Refuses to go on without dev rows.
absl::Status CheckHasDev(const Rows& dev);

}  // namespace noflip
