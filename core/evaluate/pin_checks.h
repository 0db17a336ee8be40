#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/evaluate/label_names.h"
#include "core/predict/predictor_cache.h"

namespace noflip {

using Pins = std::vector<v1::Pin>;

// A stale pin has a retired label. Unless it is still held, it blocks no release.
inline bool IsExcused(const v1::Pin& pin) { return pin.stale() && !pin.held(); }

// Suspends the pin's override. It comes back when a later release that has the label gets the text
// wrong.
inline void EndOverride(v1::Pin& pin, const std::string& release) {
  pin.set_override(false);
  pin.set_override_ended_by(release);
}

// Whether the pin has a retired label, or had one before a slot was cut out of its answer.
bool IsRetired(const LabelNames& names, const v1::Pin& pin);

// Returns `pins` with the label names of `target`. A pin whose label it has retired becomes stale.
Pins PinsFor(const Servable& target, Pins pins);

// `pins`, with `held`, `answer` and `score` as the blend's weights give them.
absl::StatusOr<Pins> CheckPins(PredictorCache& predictors, const WeightsKey& key, Pins pins,
                               double min_score);

// Takes two checks of the same pins, and returns from `second` the pins that only `first` holds.
Pins HeldOnlyBy(std::span<const v1::Pin> first, std::span<const v1::Pin> second);

// `p1 ("cancel my order" must be "cancel") and p2 (...)`.
std::string NamePins(std::span<const v1::Pin> pins);

}  // namespace noflip
