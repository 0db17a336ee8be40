#pragma once

#include "core/predict/progress_callback.h"
#include "core/train/train.h"

namespace noflip {

// Fits the rows of a pooled head that `start` lacks, by logistic regression on the frozen encoder's
// states. `labels` are those of `start` and then the added ones. If `start` is a bare encoder, the
// head's norm is also set, so that it centres the states and scales them to a length of about 1.
//
// Each label's name is a further example, unless it is a `held_out` text. The same inputs give
// the same bits on the CPU.
absl::StatusOr<CheckpointPtr> FitLinearProbe(const LoadedCheckpoint& start,
                                             const std::vector<std::string>& labels,
                                             std::span<const Example> examples,
                                             std::span<const std::string_view> held_out,
                                             const Backend& backend,
                                             const ProgressCallback& progress);

}  // namespace noflip
