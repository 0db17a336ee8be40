#pragma once

#include "core/jobs/new_update.h"
#include "core/jobs/workflows.h"

// The new side of an update that is trained here.
namespace noflip {

// Refuses a recipe that cannot be followed, and settles the encoder that "retrain" starts from.
absl::Status AdmitCandidate(v1::TrainUpdateRequest& request, Admission& admission);

// Sets the update's new side, from its old one; and for a Fisher blend, its importance. It trains
// on `taught`. `all` are the update's rows, whose texts are not self-trained on.
absl::Status TrainCandidate(const v1::TrainUpdateRequest& request, JobContext& job,
                            const Rows& taught, const Splits& all, NewUpdate& update);

}  // namespace noflip
