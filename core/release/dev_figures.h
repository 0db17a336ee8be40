#pragma once

#include <string>

#include "core/flips/answer_table.h"
#include "core/serving/runtime.h"
#include "core/store/rows.h"

// A release's figures on its dev rows, which are always those of its very alpha.

namespace noflip {

// The answers of `old`, with the names that `target` has for its labels, and those of `target`.
absl::StatusOr<AnswerTable> AnswerAgainst(Runtime& runtime, const Target& target,
                                          const BlendKey& old, const Rows& rows);

// Writes the figures into the release, with a warning if they are over the model's budget.
void SetDevFigures(const AnswerTable& dev, const Target& served, v1::Release& release);

// Measures the live release, unless its dev answers are stored: after a retune off the grid, or the
// loss of their file. Repeatable.
absl::Status MeasureLiveRelease(Runtime& runtime, const std::string& model);

// The same in the background, since a pass over the dev rows of a large model on a busy server
// takes many seconds. Waits a second for it, and then says that it goes on.
absl::Status MeasureLiveReleaseSoon(Runtime& runtime, const std::string& model);

}  // namespace noflip
