#pragma once

#include <string>
#include <vector>

#include "core/update/runs.h"
#include "core/update/staged_checkpoint.h"

namespace noflip {

// The rows of `head`, then rows for the other labels of `rows`, sorted. Warns of those with too few
// train rows.
std::vector<std::string> LabelsToTrain(const Task& task, const std::vector<std::string>& head,
                                       const Splits& rows, Warnings& warnings);

// Returns `spec` with a linear probe to start its new head rows from, if it has a pooled head and
// any such rows.
absl::StatusOr<TrainingSpec> WithProbe(JobContext& job, TrainingSpec spec, const Rows& dev);

// Returns `trained`, or the spec's probe if fine-tuning has not helped on the dev rows.
absl::StatusOr<CheckpointPtr> BetterOnDev(JobContext& job, const TrainingSpec& spec,
                                          CheckpointPtr trained, const Rows& dev);

// Writes what TrainRuns made of `spec`, and of `rows`.
absl::StatusOr<StagedCheckpoint> StageTrained(JobContext& job, const LoadedCheckpoint& trained,
                                              const TrainingSpec& spec, const Splits& rows,
                                              v1::Checkpoint::Origin origin);

// `trained` with its thresholds set from the dev rows, if its task has any. It may be null.
absl::StatusOr<CheckpointPtr> WithDevThresholds(JobContext& job, CheckpointPtr trained,
                                                const Rows& dev);

}  // namespace noflip
