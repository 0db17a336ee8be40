#pragma once

#include <span>
#include <vector>

#include "core/evaluate/pin_checks.h"
#include "core/serving/runtime.h"
#include "core/serving/target.h"
#include "core/store/registry.h"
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
absl::StatusOr<AnswerTable> SweepGrid(BlendCache& blends, const Target& target, const Rows& rows,
                                      const Pace& pace);

// Takes the two sides, the `min_score` and the changes of meaning of `target`. `train` tops up the
// rows of those, and of added labels. `live_dev` is as ReadLiveDevRows gives it.
absl::StatusOr<Curve> MeasureCurve(BlendCache& blends, const Target& target, const Rows& dev,
                                   const Rows& train, const Rows& live_dev,
                                   std::span<const v1::Pin> pins, const Pace& pace);

// The dev answers that are stored with an update or a release.
absl::StatusOr<AnswerTable> ReadAnswers(Registry& registry, const Key& key);

// The answers of an update's old side and of `target` to the update's dev rows: the stored ones
// where they have its very alpha, and else from a pass over those rows.
absl::StatusOr<AnswerTable> DevAnswersAt(Runtime& runtime, const Target& target);

// The grid, nearest to `from` first; of two equally near, the one closer to old. Alphas inside
// `barrier` come after all others.
std::vector<Alpha> GridAround(Alpha from, const v1::Barrier& barrier = {});

}  // namespace noflip
