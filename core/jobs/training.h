#pragma once

#include <string>
#include <vector>

#include "core/jobs/new_checkpoint.h"
#include "core/jobs/runs.h"

namespace noflip {

// `known`, then the other labels of `rows`, sorted. Warns of those with too few train rows.
std::vector<std::string> LabelsToTrain(const std::vector<std::string>& known, const Splits& rows,
                                       std::vector<std::string>& warnings);

// Writes what TrainRuns made of `course`, and of `rows`.
absl::StatusOr<NewCheckpoint> WriteTrained(JobContext& job, const Network& trained,
                                           const Course& course, const Splits& rows,
                                           v1::Checkpoint::Origin origin);

}  // namespace noflip
