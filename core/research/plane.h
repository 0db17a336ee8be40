#pragma once

#include <span>

#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"
#include "core/store/rows.h"

namespace noflip {

// Fills in the places of `plane`, whose resolution and `min_score` are set, for three checkpoints.
// The grid spans their triangle, with a margin of whole steps. Losses are of the rows whose label
// all three know, so that places can be compared. One place's weights are in memory at a time.
absl::Status MeasurePlane(PredictorCache& predictors, std::span<const Servable> checkpoints,
                          const Rows& rows, const ProgressCallback& progress, v1::Plane& plane);

}  // namespace noflip
