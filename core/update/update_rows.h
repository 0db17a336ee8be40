#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/checkpoint/head_rows.h"
#include "core/update/splits.h"
#include "core/workflow/job_context.h"

namespace noflip {

// The rows of an update that is trained here, all with their labels renamed.
struct UpdateRows {
  MergedRows merged;
  Rows given;  // For training.
  Rows pins;   // As they were when the job first started. One that is not held comes four times.
  std::function<absl::StatusOr<Rows>()> read_feedback;
  Texts informative;  // The texts whose rows tell the model something new.
  std::map<std::string, std::string> overruled;  // The labels that informative texts had, by text.

  Rows to_train;  // What the candidate learns from. A pin's label overrules a row's.

  Splits ForTraining() const { return {to_train, merged.splits.dev}; }
};

absl::StatusOr<UpdateRows> GatherRows(const v1::TrainUpdateRequest& request, JobContext& job,
                                      const Servable& live, const Renames& renames,
                                      Warnings& warnings);

}  // namespace noflip
