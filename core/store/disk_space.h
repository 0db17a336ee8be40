#pragma once

#include <cstddef>
#include <filesystem>

#include "absl/status/status.h"

// Reserves space on the data folder's disk for the writes that an incident needs: a release, a
// retune, a rollback and a delete.

namespace noflip {

// Adds advice to the error of a write that failed for lack of space. Other statuses are unchanged.
absl::Status ExplainFullDisk(const absl::Status& written);

// Call this before any other write. Returns RESOURCE_EXHAUSTED unless writing `bytes` leaves 16 MiB
// free, plus twice the registry's size, which SQLite's log can need to delete a model.
absl::Status CheckDiskSpace(const std::filesystem::path& data_folder, size_t bytes);

// Another program may fill the disk too, so a ballast file occupies some space until an urgent
// write needs it. Removing the file returns false if there was none.
void CreateBallastFile(const std::filesystem::path& data_folder);
bool RemoveBallastFile(const std::filesystem::path& data_folder);

}  // namespace noflip
