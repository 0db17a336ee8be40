#pragma once

#include <span>

#include "core/serving/target.h"
#include "core/store/registry.h"
#include "core/store/rows.h"

// What a target's weights have learnt from, as far back as releases are kept.
namespace noflip {

// The target whose rows an update from `target` starts with. An update at alpha 1 is its old side,
// which never saw its rows, so that is the release that it started from; otherwise `target` itself.
// Where labels were renamed on the way, its datasets are those of the renamed old side.
Target RowsOwner(Registry& registry, Target target);

// Every text that either side was trained on, or any weights that they came from.
absl::StatusOr<Texts> ReadTrainedTexts(Registry& registry, const Target& target);
absl::StatusOr<Texts> ReadTrainedTexts(Registry& registry, std::span<const Target> targets);

// What the updates that led to `target` judged stale, the latest update's first.
absl::StatusOr<Rows> ReadStaleRows(Registry& registry, const Target& target);

}  // namespace noflip
