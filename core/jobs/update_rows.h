#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/jobs/job_context.h"
#include "core/jobs/splits.h"
#include "core/weights/head_rows.h"

namespace noflip {

// The rows of an update that is trained here, all with their labels renamed.
struct UpdateRows {
  MergedRows merged;
  Rows given;  // For training.
  Rows pins;   // As they were when the job first started. One that is not held comes four times.
  std::function<absl::StatusOr<Rows>()> read_feedback;
  Texts fresh;  // Those of the merged rows that tell the model something new.
  std::map<std::string, std::string> overruled;  // The labels that fresh texts had, by text.

  // What the candidate learns from. A pin's label overrules a row's.
  Rows ToTrain(const v1::TrainUpdateRequest& request) const;
};

absl::StatusOr<UpdateRows> GatherRows(const v1::TrainUpdateRequest& request, JobContext& job,
                                      const Target& live, const Renames& renames,
                                      std::vector<std::string>& warnings);

}  // namespace noflip
