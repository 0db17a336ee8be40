#pragma once

#include <string>
#include <vector>

#include "core/jobs/job_context.h"
#include "core/jobs/recipes.h"
#include "core/jobs/splits.h"
#include "core/train/train.h"
#include "core/weights/importance.h"

namespace noflip {

// All that decides a checkpoint.
struct Course {
  NetworkPtr start;
  std::vector<std::string> labels;
  std::vector<Example> examples;
  size_t second_head = 0;  // As in Guidance.
  Runs runs;
  Importance importance;  // Where the method needs it.
  Rows unlabelled;
};

std::vector<Example> ExamplesOf(const Rows& rows);

// Does the runs one after the other, and keeps only their running mean: memory does not grow with
// their number. That mean, and now and then the state of the current run, are saved with the job,
// and a later attempt goes on from them. The result has no second head.
absl::StatusOr<NetworkPtr> TrainRuns(JobContext& job, const Course& course, const Rows& dev);

}  // namespace noflip
