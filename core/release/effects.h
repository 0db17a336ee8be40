#pragma once

#include "core/evaluate/pin_checks.h"
#include "core/release/publish.h"

// What a release changes for its users, written into its record.
namespace noflip {

// Its dev figures, the labels that it silences, and warnings.
void NoteEffects(Registry& registry, const Call& call, Plan& plan);

// Takes the same pins as they are before it, and under it.
void NotePinChanges(const Pins& before, const Pins& after, v1::Release& release);

}  // namespace noflip
