#pragma once

#include "core/jobs/new_update.h"
#include "core/jobs/update_rows.h"
#include "core/jobs/workflows.h"

// The new side of an update that is trained here.
namespace noflip {

// Refuses a recipe that cannot be followed, and settles the method, and the encoder that "retrain"
// starts from.
absl::Status AdmitCandidate(v1::TrainUpdateRequest& request, const Target& live,
                            Admission& admission);

// Sets the update's new side, from its old one; and for a Fisher blend, its importance. If the rows
// change what a label means, it records that, and relabels the stale ones among them.
absl::Status TrainCandidate(const v1::TrainUpdateRequest& request, JobContext& job,
                            UpdateRows& rows, NewUpdate& update);

}  // namespace noflip
