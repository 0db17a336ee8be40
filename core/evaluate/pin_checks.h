#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/evaluate/answers.h"
#include "noflip/v1/pin.pb.h"

namespace noflip {

using Pins = std::vector<v1::Pin>;

// `pins`, with `held`, `answer` and `score` as the blend's weights give them.
absl::StatusOr<Pins> CheckPins(BlendCache& blends, const BlendKey& key, Pins pins,
                               double min_score);

// Of two checks of the same pins, those that only the first holds, as the second has them.
Pins HeldOnlyBy(std::span<const v1::Pin> first, std::span<const v1::Pin> second);

std::vector<std::string> IdsOf(std::span<const v1::Pin> pins);

// `p1 ("cancel my order" must be "cancel") and p2 (...)`.
std::string NamePins(std::span<const v1::Pin> pins);

}  // namespace noflip
