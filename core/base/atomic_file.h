#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

// Writes a file so that it appears under its name complete and synced, or not at all. Not
// thread-safe.
class AtomicFile {
 public:
  // Starts a temporary file in `folder`. Unless committed, it is removed with this object.
  static absl::StatusOr<AtomicFile> Create(const std::filesystem::path& folder, int mode = 0666);

  AtomicFile(AtomicFile&& other) noexcept;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile();

  absl::Status Append(std::string_view bytes);

  // Syncs the file, renames it to `path`, which must be on the same file system, and syncs the
  // folder. This must be the last call.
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

// Returns the entries of `folder`. It stops without an error at what it cannot read, because
// another process may be changing or deleting the folder.
std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder);

}  // namespace noflip
