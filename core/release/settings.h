#pragma once

#include "core/predict/predictor_cache.h"
#include "core/release/on_change.h"

namespace noflip {

inline constexpr int kMaxKeptTexts = 100'000;

absl::Status UpdateModel(Registry& registry, PredictorCache& predictors, const OnChange& on_change,
                         const Call& call, const v1::UpdateModelRequest& request);

}  // namespace noflip
