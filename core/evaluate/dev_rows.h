#pragma once

#include "core/store/registry.h"
#include "noflip/v1/model_service.pb.h"

namespace noflip {

absl::StatusOr<v1::ListDevRowsResponse> ListDevRows(Registry& registry,
                                                    const v1::ListDevRowsRequest& request);

}  // namespace noflip
