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
absl::Status CheckNoMistypedLabel(const std::set<std::string>& known, const Splits& rows);

// Those of the job's model, if it exists yet.
LabelNames ModelLabels(const JobContext& job);

// The rows that an update starts with. None is marked as changed: that was in an earlier one.
absl::StatusOr<Splits> ReadRowsOf(Registry& registry, const Target& from);

// The same with their marks.
absl::StatusOr<Splits> ReadMarkedRowsOf(Registry& registry, const Target& from);

struct TestRows {
  Rows rows;
  std::vector<int> places;  // Each row's among those that were given, from 1.
  int trained = 0;          // How many were left out for being trained on.
  int unknown = 0;          // How many of `rows` have a label that no target has.

  // Refuses to go on without rows.
  absl::Status CheckSomeLeft() const;
};

// `rows` for measuring `targets`, with the labels of the first: without those that have a retired
// label, or that any of them was trained on. Warns of each kind, and of unknown labels.
absl::StatusOr<TestRows> PrepareTestRows(JobContext& job, std::span<const Target> targets,
                                         Rows rows, std::vector<std::string>& warnings);

}  // namespace noflip
