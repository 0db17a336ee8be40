#pragma once

#include <vector>

#include "core/store/catalog.h"

namespace noflip {

inline constexpr int kDefaultKeep = 20;
inline constexpr int kMinKeep = 2;  // What is live, and what came before it.
inline constexpr int kMaxKeep = 10'000;

// Brings the registry within its bounds. For each model, weights stay for the last `keep` updates
// or checkpoints that went live, for the `keep` newest updates and `keep` newest trained or
// imported checkpoints that never did, and for whatever an unfinished job uses. The others are
// pruned: their records stay, without attachments. Returns a line for the log for each deletion.
std::vector<std::string> ApplyRetention(Catalog& catalog);

// The `keep` that a new model gets.
int DefaultKeep(Catalog& catalog);

// Sets that. Raising it raises every model's own, and lowering it lowers none. A model that has no
// `keep` yet gets this one; but if it has been keeping more, under a setting that is not known, the
// most.
void SetDefaultKeep(Catalog& catalog, int keep);

// Where the request ids of a model's feedback are kept, so that a flood of it pushes out no others.
inline std::string FeedbackScope(std::string_view model) {
  return std::string(model) + "/feedback";
}

}  // namespace noflip
