#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/hub/http.h"

namespace noflip {

// The metadata that the hub reports for a file.
struct RemoteFile {
  std::string name;
  std::string commit;
  int64_t size = 0;
  std::string checksum;  // In hex: a large file's SHA-256, or a small one's git blob SHA-1.

  // Reads the headers of the reply to a HEAD request for the file `name`.
  static absl::StatusOr<RemoteFile> From(const HttpReply& reply, std::string_view name);

  // Whether `content` has this size and checksum. Calls `tick` while hashing, and stops if it
  // fails.
  absl::StatusOr<bool> Matches(std::string_view content,
                               const std::function<absl::Status()>& tick) const;
};

}  // namespace noflip
