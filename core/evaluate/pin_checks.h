#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/evaluate/answers.h"
#include "core/evaluate/label_names.h"
#include "core/serving/target.h"
#include "noflip/v1/pin.pb.h"

namespace noflip {

using Pins = std::vector<v1::Pin>;

// Whether it is stale and not held, and so binds nothing.
inline bool IsExcused(const v1::Pin& pin) { return pin.stale() && !pin.held(); }

// It comes back when a release gets the text wrong, and has the pin's label.
inline void EndOverride(v1::Pin& pin, const std::string& release) {
  pin.set_override(false);
  pin.set_override_ended_by(release);
}

// Whether it has a retired label, or had one before a slot was cut out of it.
bool IsRetired(const LabelNames& names, const v1::Pin& pin);

// `pins` as a release of `target` leaves them, before they are checked: with its names for their
// labels, and stale where it has retired those.
Pins PinsFor(const Target& target, Pins pins);

// `pins`, with `held`, `answer` and `score` as the blend's weights give them.
absl::StatusOr<Pins> CheckPins(BlendCache& blends, const BlendKey& key, Pins pins,
                               double min_score);

// Of two checks of the same pins, those that only the first holds, as the second has them.
Pins HeldOnlyBy(std::span<const v1::Pin> first, std::span<const v1::Pin> second);

std::vector<std::string> IdsOf(std::span<const v1::Pin> pins);

// `p1 ("cancel my order" must be "cancel") and p2 (...)`.
std::string NamePins(std::span<const v1::Pin> pins);

}  // namespace noflip
