#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

// The most text that is taken from one file, after decompression.
inline constexpr size_t kMaxTextFileBytes = size_t{1} << 30;

// Reads a file, or standard input for "-", as UTF-8 without a byte order mark. It undoes gzip,
// converts UTF-16 that has its mark, and takes what is not UTF-8 as Windows-1252, which adds to
// `warnings`. Binary formats are refused by name. Messages leave the path to the caller.
absl::StatusOr<std::string> ReadText(const std::string& path, std::vector<std::string>& warnings,
                                     size_t max_bytes = kMaxTextFileBytes);

}  // namespace noflip
