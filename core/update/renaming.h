#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/checkpoint/head_rows.h"
#include "core/update/staged_checkpoint.h"

// Renaming, merging and retiring labels, in an update or a pair.
namespace noflip {

// Refuses renames that contradict each other, or whose label no side has or had. Spells their
// labels as the sides do.
absl::Status AdmitRenames(std::span<const Servable> sides, RenameList& renames);

// Returns the answer under the new names, or nothing if it has a retired label other than a slot.
std::optional<std::string> RenamedAnswer(const Renames& renames, const std::string& answer);

// Leaves out, and counts, the rows that have a retired label other than a slot.
int RenameRows(const Renames& renames, Rows& rows);
int RenameRows(const Renames& renames, Splits& rows);

// `side` with its labels and rows renamed, as a new checkpoint; or itself, if it has none of them.
absl::StatusOr<StagedCheckpoint> StageRenamed(JobContext& job, const Servable& side,
                                              const Renames& renames);

}  // namespace noflip
