#pragma once

#include <cstddef>
#include <filesystem>

#include "absl/status/status.h"

// Keeps room on a data folder's disk for the writes that get on-call out of trouble: a release, a
// retune, a rollback and a delete.

namespace noflip {

// Gives a write that failed for lack of space the way out. Other statuses stay as they are.
absl::Status ExplainFullDisk(const absl::Status& written);

// For every other write: RESOURCE_EXHAUSTED unless `bytes` more would leave 16 MiB and twice the
// registry's size, which is what deleting a model can take in SQLite's log.
absl::Status CheckDiskRoom(const std::filesystem::path& data_folder, size_t bytes);

// Another program may fill the disk too. So a file takes up some space, where there is room, and is
// removed when an urgent write needs it. DropBallast is false if there was none.
void LayBallast(const std::filesystem::path& data_folder);
bool DropBallast(const std::filesystem::path& data_folder);

}  // namespace noflip
