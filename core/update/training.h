#pragma once

#include <string>
#include <vector>

#include "core/update/runs.h"
#include "core/update/staged_checkpoint.h"

namespace noflip {

// `known`, then the other labels of `rows`, sorted. Warns of those with too few train rows.
std::vector<std::string> LabelsToTrain(const std::vector<std::string>& known, const Splits& rows,
                                       Warnings& warnings);

// Writes what TrainRuns made of `spec`, and of `rows`.
absl::StatusOr<StagedCheckpoint> StageTrained(JobContext& job, const LoadedCheckpoint& trained,
                                              const TrainingSpec& spec, const Splits& rows,
                                              v1::Checkpoint::Origin origin);

}  // namespace noflip
