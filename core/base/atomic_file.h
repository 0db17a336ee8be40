#pragma once

#include <filesystem>
#include <string_view>

#include "absl/status/statusor.h"

namespace noflip {

// A file that appears under its name whole and synced, or not at all.
class AtomicFile {
 public:
  // Starts a temporary file in `folder`. Unless committed, it is removed with this object.
  static absl::StatusOr<AtomicFile> Create(const std::filesystem::path& folder, int mode = 0666);

  AtomicFile(AtomicFile&& other) noexcept;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile();

  absl::Status Append(std::string_view bytes);

  // Syncs, renames to `path` on the same file system, and syncs its folder. Call it once, last.
  absl::Status Commit(const std::filesystem::path& path);

 private:
  AtomicFile(int file, std::filesystem::path temporary);

  int file_;
  std::filesystem::path temporary_;
};

absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view content,
                                 int mode = 0666);

// Creates `folder` and its parents where they are missing, so that they survive a power loss.
absl::Status CreateFolder(const std::filesystem::path& folder);

}  // namespace noflip
