#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/hub/http.h"

namespace noflip {

// What the hub says of a file.
struct RemoteFile {
  std::string name;
  std::string commit;
  int64_t size = 0;
  std::string checksum;  // In hex: a large file's SHA-256, or a small one's git blob SHA-1.

  // From the headers of the reply to a HEAD for the file `name`.
  static absl::StatusOr<RemoteFile> From(const HttpReply& reply, std::string_view name);

  // Whether `content` is this file. Calls `tick` as it reads, and ends with an error from it.
  absl::StatusOr<bool> Matches(std::string_view content,
                               const std::function<absl::Status()>& tick) const;
};

}  // namespace noflip
