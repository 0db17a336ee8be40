#pragma once

#include <vector>

#include "core/store/catalog.h"

namespace noflip {

inline constexpr int kDefaultKeep = 20;
inline constexpr int kMinKeep = 2;  // The live release and the one that a rollback returns to.
inline constexpr int kMaxKeep = 10'000;

// Deletes what is past the retention limits, and returns a log line for each deletion.
//
// Each model keeps the weights of the last `keep` updates or checkpoints that went live, of the
// `keep` newest updates and `keep` newest trained or imported checkpoints that never did, and of
// whatever an unfinished job uses. The others are pruned: their records stay, without attachments.
std::vector<std::string> ApplyRetention(Catalog& catalog);

// Returns the `keep` that a new model gets.
int DefaultKeep(Catalog& catalog);

// Raising the default raises every model's `keep` to at least that value, and lowering it changes
// no model. A model stored without a `keep` gets this one, unless that would prune something that
// it has now. Such a model gets kMaxKeep.
void SetDefaultKeep(Catalog& catalog, int keep);

// The request ids of feedback have their own scope, so that a flood of them evicts no others.
inline std::string FeedbackScope(std::string_view model) {
  return std::string(model) + "/feedback";
}

}  // namespace noflip
