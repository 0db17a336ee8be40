#pragma once

#include <span>

#include "core/conflicts/change.h"
#include "core/evaluate/answers.h"
#include "core/store/rows.h"

namespace noflip {

// Trains the selector of Gaddy et al. (2020) on `samples`: the live encoder's mean state under one
// hidden layer, here with a class for each change and one for none. Then judges `suspects` by their
// texts. A verdict has its suggestion where Change::Relabel gives one.
absl::StatusOr<Verdicts> SelectStale(const NetworkPtr& live, const Changes& changes,
                                     std::span<const Sample> samples, const Rows& suspects,
                                     uint32_t seed, const Device& device, const Pace& pace);

}  // namespace noflip
