#pragma once

#include "core/serving/runtime.h"
#include "core/store/call.h"
#include "noflip/v1/model_service.pb.h"

namespace noflip {

// Refused while the model has an unfinished job.
absl::Status DeleteModel(Runtime& runtime, const Call& call, const v1::DeleteModelRequest& request);

absl::StatusOr<v1::Model> RestoreModel(Runtime& runtime, const Call& call,
                                       const v1::RestoreModelRequest& request);

}  // namespace noflip
