#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/evaluate/answers.h"
#include "core/serving/target.h"
#include "core/store/rows.h"
#include "noflip/v1/comparison.pb.h"

namespace noflip {

// The labels of any side of any of them, sorted.
std::vector<std::string> AllLabels(std::span<const Target> targets);

// The output ensembles of updates with one old side: old with each distinct new side, at each share
// of the grid; then, if there are several new sides, their mean. It takes one pass for each
// checkpoint, and memory for four probabilities for each row and label. `matched` is left unset.
absl::StatusOr<std::vector<v1::Comparison::Ensemble>> MeasureEnsembles(
    BlendCache& blends, std::span<const Target> updates, const Rows& rows, const Pace& pace);

}  // namespace noflip
