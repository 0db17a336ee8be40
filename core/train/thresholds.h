#pragma once

#include <span>
#include <string_view>

#include "core/backend/backend.h"
#include "core/checkpoint/checkpoint.h"
#include "core/predict/progress_callback.h"

namespace noflip {

// `trained`, with the thresholds that suit the labelled texts subtracted from its head's biases.
// Its task must have thresholds.
absl::StatusOr<CheckpointPtr> WithThresholds(const CheckpointPtr& trained,
                                             std::span<const std::string_view> texts,
                                             std::span<const std::string_view> truths,
                                             const Backend& backend,
                                             const ProgressCallback& progress);

}  // namespace noflip
