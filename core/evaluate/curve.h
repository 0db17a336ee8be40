#pragma once

#include <span>
#include <vector>

#include "core/flips/answer_table.h"
#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"
#include "core/store/rows.h"

namespace noflip {

// An update, measured at each alpha of the grid.
struct Curve {
  AnswerTable dev;
  std::vector<v1::Point> live_dev;  // At each alpha. Empty where there are no such rows.
  std::vector<v1::AddedLabel> added_labels;
  std::vector<v1::PinCurve> pins;
  std::vector<int> pins_held;  // At each alpha, without the stale ones.
  v1::Conflicts conflicts;     // The update's, with their counts.
};

// The answers of `target` at each alpha of the grid.
absl::StatusOr<AnswerTable> SweepGrid(PredictorCache& predictors, const Servable& target,
                                      const Rows& rows, const ProgressCallback& progress);

// Sweeps the update `target` over its dev rows, the live model's dev rows and the pins at once.
// `train` supplies more rows for an added or changed label that has few in `dev`.
absl::StatusOr<Curve> MeasureCurve(PredictorCache& predictors, const Servable& target,
                                   const Rows& dev, const Rows& train, const Rows& live_dev,
                                   std::span<const v1::Pin> pins, const ProgressCallback& progress);

// The grid, nearest to `from` first; of two equally near, the one closer to old. Alphas inside
// `barrier` come after all others.
std::vector<Alpha> GridAround(Alpha from, const v1::Barrier& barrier = {});

}  // namespace noflip
