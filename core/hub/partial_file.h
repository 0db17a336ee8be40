#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"

namespace noflip {

// A download in progress. Its file outlives the process, so that a later one can resume it.
class PartialFile {
 public:
  // Returns the path of the partial file for `destination`.
  static std::filesystem::path PathFor(const std::filesystem::path& destination);

  // Opens what earlier attempts left, or starts empty. Only one may be open for a destination.
  static absl::StatusOr<PartialFile> Open(const std::filesystem::path& destination);

  PartialFile(PartialFile&& other) noexcept;
  PartialFile& operator=(PartialFile&&) = delete;
  ~PartialFile();

  int64_t size() const { return size_; }
  absl::Status Append(std::string_view bytes);
  absl::Status Clear();

  // Maps the content so far. Drop the result before calling Clear, which truncates the file.
  absl::StatusOr<Bytes> Map() const { return Bytes::Map(PathFor(destination_)); }

  // Syncs the file and renames it to the destination. This must be the last call.
  absl::Status Commit();

 private:
  PartialFile(int file, std::filesystem::path destination);
  absl::Status Check(bool succeeded) const;

  int file_;
  std::filesystem::path destination_;
  int64_t size_ = 0;
};

}  // namespace noflip
