#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/jobs/new_update.h"
#include "core/weights/head_rows.h"

// Plain changes of vocabulary, in an update or a pair.
namespace noflip {

using RenameList = google::protobuf::RepeatedPtrField<v1::Rename>;

// Refuses renames that contradict each other, or whose label no side has or had. Spells their
// labels as the sides do.
absl::Status AdmitRenames(std::span<const Target> sides, RenameList& renames);

Renames RenamesOf(const RenameList& list);

// Unset if it has a retired label other than a slot.
std::optional<std::string> RenamedAnswer(const Renames& renames, const std::string& answer);

// Leaves out, and counts, the rows that have a retired label other than a slot.
int RenameRows(const Renames& renames, Rows& rows);
int RenameRows(const Renames& renames, Splits& rows);

// `side` with its labels and rows renamed, as a new checkpoint; or itself, if it has none of them.
absl::StatusOr<NewCheckpoint> RenameSide(JobContext& job, const Target& side,
                                         const Renames& renames);

// Sets the update's old side, and its record of renames.
absl::Status SetOldSide(JobContext& job, const Target& old, const Renames& renames,
                        NewUpdate& update);

}  // namespace noflip
