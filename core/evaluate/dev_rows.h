#pragma once

#include "core/serving/runtime.h"
#include "noflip/v1/model_service.pb.h"

namespace noflip {

absl::StatusOr<v1::ListDevRowsResponse> ListDevRows(Runtime& runtime,
                                                    const v1::ListDevRowsRequest& request);

}  // namespace noflip
