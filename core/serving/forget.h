#pragma once

#include "core/store/registry.h"
#include "noflip/v1/model_service.pb.h"

namespace noflip {

// Erases feedback and kept request texts. Flush the texts that wait to be kept first. Repeatable.
absl::StatusOr<v1::ForgetTextsResponse> ForgetTexts(Registry& registry,
                                                    const v1::ForgetTextsRequest& request);

}  // namespace noflip
