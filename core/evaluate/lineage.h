#pragma once

#include <span>

#include "core/serving/target.h"
#include "core/store/registry.h"
#include "core/store/rows.h"

// What a target's weights have learnt from, as far back as releases are kept.
namespace noflip {

// The target whose rows an update from `target` starts with. An update at alpha 1 is its old side,
// which never saw its rows, so that is the release that it started from; otherwise `target` itself.
Target RowsOwner(Registry& registry, Target target);

// Every text that either side was trained on, or any weights that they came from.
absl::StatusOr<Texts> ReadTrainedTexts(Registry& registry, const Target& target);
absl::StatusOr<Texts> ReadTrainedTexts(Registry& registry, std::span<const Target> targets);

}  // namespace noflip
