#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/status.h"

namespace noflip {

// Long work calls this often to report how far it has come. If the callback returns an error, such
// as a cancellation, the work stops and returns that error.
using Progress = std::function<absl::Status(int64_t done, int64_t total)>;

inline absl::Status IgnoreProgress(int64_t /*done*/, int64_t /*total*/) { return absl::OkStatus(); }

}  // namespace noflip
