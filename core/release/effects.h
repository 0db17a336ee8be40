#pragma once

#include "core/evaluate/pin_checks.h"
#include "core/release/release_plan.h"

// What a release changes for its users, written into its record.
namespace noflip {

// Sets the release's dev figures at exactly its alpha, with a warning if they exceed the model's
// flip budget.
void SetDevFigures(const AnswerTable& dev, const Servable& served, v1::Release& release);

// Sets the release's `against_previous`, if that follows from `dev`, which has the answers of `to`,
// and from those that are stored for `from`.
void RecordAgainstPrevious(Registry& registry, const Servable& from, const Servable& to,
                           const AnswerTable& dev, v1::Release& release);

// Sets the dev figures, the silenced labels and the warnings of the plan's release.
void RecordEffects(Registry& registry, const Call& call, ReleasePlan& plan);

// Records which pins the release breaks and fixes, given the same pins checked before and under it.
void RecordPinChanges(const Pins& before, const Pins& after, v1::Release& release);

}  // namespace noflip
