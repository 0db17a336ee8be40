#pragma once

#include "core/predict/predictor_cache.h"
#include "core/release/on_change.h"
#include "noflip/v1/model_service.pb.h"

namespace noflip {

// Refused while the model has an unfinished job.
absl::Status DeleteModel(Registry& registry, PredictorCache& predictors, const OnChange& on_change,
                         const Call& call, const v1::DeleteModelRequest& request);

absl::Status RestoreModel(Registry& registry, const OnChange& on_change, const Call& call,
                          const v1::RestoreModelRequest& request);

}  // namespace noflip
