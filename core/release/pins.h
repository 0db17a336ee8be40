#pragma once

#include "core/evaluate/pin_checks.h"
#include "core/serving/runtime.h"

namespace noflip {

inline constexpr int kMostPins = 1000;
inline constexpr size_t kMostPinBytes = 2000;

absl::StatusOr<v1::CreatePinsResponse> CreatePins(Runtime& runtime, const Call& call,
                                                  const v1::CreatePinsRequest& request);

// Adds `pin`, or changes the one of `existing` that has its text. Keeps `existing` up to date.
absl::Status PutPin(Catalog& catalog, Pins& existing, v1::Pin& pin, std::string_view caller);

// The overrides that come with an imported update start with its first release.
void DeferOverrides(Catalog& catalog, const v1::Update& update, std::span<const std::string> pins);
void StartDeferredOverrides(Catalog& catalog, const v1::Update& update);

// Checks a model's pins against its live release, ends the overrides that it has made needless and
// brings back those that it needs again,
// notes in its record which pins it broke and fixed, and refreshes the model. Repeatable.
absl::Status ReviewPins(Runtime& runtime, const std::string& model);

}  // namespace noflip
