#pragma once

#include <string>
#include <vector>

#include "core/train/train.h"
#include "core/update/recipes.h"
#include "core/workflow/job_context.h"

namespace noflip {

// All that decides a checkpoint.
struct TrainingSpec {
  CheckpointPtr start;
  std::vector<std::string> labels;
  std::vector<Example> examples;
  size_t second_head = 0;  // As in AuxiliaryInputs.
  Runs runs;
  FisherInformation fisher;  // Where the method needs it.
  Rows unlabelled;
  CheckpointPtr probe;  // As in AuxiliaryInputs.
};

std::vector<Example> ExamplesOf(const Rows& rows);

// Does the runs one after the other, and keeps only their running mean: memory does not grow with
// their number. That mean, and now and then the state of the current run, are saved with the job,
// and a later attempt goes on from them. The result has no second head.
absl::StatusOr<CheckpointPtr> TrainRuns(JobContext& job, const TrainingSpec& spec, const Rows& dev);

}  // namespace noflip
