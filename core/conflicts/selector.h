#pragma once

#include <span>

#include "core/checkpoint/checkpoint.h"
#include "core/conflicts/change.h"
#include "core/predict/progress_callback.h"
#include "core/store/rows.h"

namespace noflip {

// Trains the selector of Gaddy et al. (2020) on `samples`: the live encoder's mean state under one
// hidden layer, here with a class for each change and one for none. Then judges `suspects` by their
// texts. A verdict has its suggestion where Change::Relabel gives one.
absl::StatusOr<Verdicts> SelectStale(const CheckpointPtr& live, const Changes& changes,
                                     std::span<const Sample> samples, const Rows& suspects,
                                     uint32_t seed, const Backend& backend,
                                     const ProgressCallback& progress);

}  // namespace noflip
