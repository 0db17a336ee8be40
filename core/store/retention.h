#pragma once

#include "core/store/catalog.h"

namespace noflip {

// Brings the registry within its bounds. For each model, weights stay for the last `keep` updates
// or checkpoints that went live, for the `keep` newest updates and `keep` newest trained or
// imported checkpoints that never did, and for whatever an unfinished job uses. The others are
// pruned: their records stay, without attachments.
void ApplyRetention(Catalog& catalog, int keep);

// Where the request ids of a model's feedback are kept, so that a flood of it pushes out no others.
inline std::string FeedbackScope(std::string_view model) {
  return std::string(model) + "/feedback";
}

}  // namespace noflip
