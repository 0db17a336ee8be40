#pragma once

#include <span>

#include "core/evaluate/answers.h"
#include "core/serving/runtime.h"
#include "core/store/rows.h"
#include "noflip/v1/comparison.pb.h"

namespace noflip {

// Fills in the places of `plane`, whose resolution and `min_score` are set, for three checkpoints.
// The grid spans their triangle, with a margin of whole steps. Losses are of the rows whose label
// all three know, so that places can be compared. One place's weights are in memory at a time.
absl::Status MeasurePlane(Runtime& runtime, std::span<const Target> checkpoints, const Rows& rows,
                          const Pace& pace, v1::Plane& plane);

}  // namespace noflip
