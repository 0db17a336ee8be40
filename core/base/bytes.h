#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace noflip {

// Immutable bytes, in memory or mapped from a file. Copies share them, so copying is cheap.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string content);

  // Copies a regular file into memory, so that nothing done to the file later has any effect.
  static absl::StatusOr<Bytes> Read(const std::filesystem::path& path);
  // Maps a regular file read-only. It may be deleted or replaced afterwards, but not truncated.
  static absl::StatusOr<Bytes> Map(const std::filesystem::path& path);

  // The view is valid while any copy of this object lives.
  std::string_view view() const { return view_; }
  size_t size() const { return view_.size(); }

 private:
  static absl::StatusOr<Bytes> Load(const std::filesystem::path& path, bool copy);

  std::shared_ptr<const void> owner_;
  std::string_view view_;
};

// The files of a folder, by name.
using Files = std::map<std::string, Bytes, std::less<>>;

}  // namespace noflip
