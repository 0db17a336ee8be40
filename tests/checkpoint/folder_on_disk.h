#pragma once

#include <filesystem>

#include "core/base/atomic_file.h"
#include "core/base/status.h"
#include "core/checkpoint/folder.h"

namespace noflip {

inline absl::StatusOr<Files> MapFolder(const std::filesystem::path& folder) {
  Files files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    ASSIGN_OR_RETURN(files[entry.path().filename()], Bytes::Map(entry.path()));
  }
  return files;
}

inline absl::StatusOr<CheckpointPtr> LoadClassifier(const std::filesystem::path& folder) {
  ASSIGN_OR_RETURN(const Files files, MapFolder(folder));
  return ReadTrained(files);
}

inline absl::Status SaveCheckpoint(const LoadedCheckpoint& checkpoint,
                                   const std::filesystem::path& folder) {
  ASSIGN_OR_RETURN(const Files files, WriteFolder(checkpoint));
  RETURN_IF_ERROR(CreateFolder(folder));
  for (const auto& [name, bytes] : files) {
    RETURN_IF_ERROR(WriteFileAtomically(folder / name, bytes.view()));
  }
  return absl::OkStatus();
}

}  // namespace noflip
