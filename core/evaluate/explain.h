#pragma once

#include "core/serving/runtime.h"
#include "noflip/v1/explanation.pb.h"

namespace noflip {

// Changes nothing.
absl::StatusOr<v1::Explanation> Explain(Runtime& runtime, const v1::ExplainRequest& request);

}  // namespace noflip
