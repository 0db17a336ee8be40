#pragma once

#include "core/serving/runtime.h"
#include "core/traffic/intake.h"
#include "noflip/v1/prediction.pb.h"

namespace noflip {

// Runs the rows on the release that answered and on its old, counts the flips, and keeps the rows.
// A retry counts nothing twice.
absl::StatusOr<v1::SendFeedbackResponse> SendFeedback(Runtime& runtime, Intake& intake,
                                                      const Call& call,
                                                      const v1::SendFeedbackRequest& request,
                                                      const Intake::Abandoned& abandoned);

}  // namespace noflip
