#pragma once

#include <span>
#include <string_view>

#include "core/train/train.h"

namespace noflip {

// A checkpoint's diagonal Fisher information: over `texts`, the mean of each text's own squared
// gradient of the log-probability of the answer that it gives, scaled to a mean of 1 over all
// weights. Of the hooks it calls `progress`, in texts, `check` and `yield`.
absl::StatusOr<FisherInformation> MeasureFisher(const CheckpointPtr& checkpoint,
                                                std::span<const std::string_view> texts,
                                                const Backend& backend, const TrainHooks& hooks);

}  // namespace noflip
