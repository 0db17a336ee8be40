#pragma once

#include <span>
#include <vector>

#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"
#include "core/store/rows.h"

namespace noflip {

// The output ensembles of updates that have one old side: old with each distinct new side, at each
// share of the grid; and then, if there are several new sides, their mean. It takes one pass for
// each checkpoint, and memory for four probabilities for each row and label. `matched` is left
// unset.
absl::StatusOr<std::vector<v1::Comparison::Ensemble>> MeasureEnsembles(
    PredictorCache& predictors, std::span<const Servable> updates, const Rows& rows,
    const ProgressCallback& progress);

}  // namespace noflip
