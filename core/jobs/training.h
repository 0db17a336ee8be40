#pragma once

#include <string>
#include <vector>

#include "core/jobs/new_checkpoint.h"
#include "core/train/recipe.h"

namespace noflip {

inline constexpr uint32_t kDefaultSeed = 1;

absl::Status CheckRecipe(const v1::Recipe& recipe);

// `defaults`, with what the request sets.
Recipe WithRequest(Recipe defaults, const v1::Recipe& request);

// `start`'s labels, then the others of `rows`, sorted. Warns of those with too few train rows.
std::vector<std::string> LabelsToTrain(const Network& start, const Splits& rows,
                                       std::vector<std::string>& warnings);

// Trains on `rows.train`, from where an earlier attempt at the job got to, and writes the result.
absl::StatusOr<NewCheckpoint> TrainCheckpoint(JobContext& job, const NetworkPtr& start,
                                              const std::vector<std::string>& labels,
                                              const Splits& rows, const Recipe& recipe);

}  // namespace noflip
