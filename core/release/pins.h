#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/evaluate/pin_checks.h"
#include "core/release/on_change.h"

namespace noflip {

inline constexpr int kMaxPins = 1000;
inline constexpr size_t kMaxPinBytes = 2000;

absl::StatusOr<v1::CreatePinsResponse> CreatePins(Registry& registry, PredictorCache& predictors,
                                                  const OnChange& on_change, const Call& call,
                                                  const v1::CreatePinsRequest& request);

// Reads `rows` as pins whose labels `names` has, and checks them on what is live. They have no ids
// yet.
absl::StatusOr<Pins> PreparePins(Registry& registry, PredictorCache& predictors,
                                 const Servable& live, LabelNames names, const v1::RowSource& rows,
                                 std::string_view reason, Warnings& warnings);

// Stores such pins, and returns them with their ids. A pin that keeps its label keeps its override.
absl::StatusOr<v1::CreatePinsResponse> AddPins(Catalog& catalog, const std::string& model,
                                               Pins pins, bool override, std::string_view caller);

// Adds `pin`, or changes the one of `existing` that has its text. Keeps `existing` up to date.
absl::Status PutPin(Catalog& catalog, Pins& existing, v1::Pin& pin, std::string_view caller);

// The overrides that come with an imported update start with its first release.
void DeferOverrides(Catalog& catalog, const v1::Update& update, std::span<const std::string> pins);
void StartDeferredOverrides(Catalog& catalog, const v1::Update& update);

// Checks a model's pins against its live release. It suspends or resumes their overrides, records
// in the release which pins it broke and fixed, and refreshes the model. Calling it again does no
// harm.
absl::Status ReviewPins(Registry& registry, PredictorCache& predictors, const OnChange& on_change,
                        const std::string& model);

}  // namespace noflip
