#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/status.h"

namespace noflip {

// Told, often, how far long work has come. An error from it, such as a cancellation, ends the work
// and becomes its result.
using Progress = std::function<absl::Status(int64_t done, int64_t total)>;

inline absl::Status IgnoreProgress(int64_t /*done*/, int64_t /*total*/) { return absl::OkStatus(); }

}  // namespace noflip
