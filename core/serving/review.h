#pragma once

#include "core/serving/live_models.h"
#include "noflip/v1/review.pb.h"

namespace noflip {

// Answers Review. It runs models on the caller's thread, and changes nothing.
absl::StatusOr<v1::ReviewSheet> Review(Registry& registry, PredictorCache& predictors,
                                       LiveModels& models, const v1::ReviewRequest& request,
                                       const ProgressCallback& progress);

}  // namespace noflip
