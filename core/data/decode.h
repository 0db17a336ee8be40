#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace noflip {

// The most text that is taken from one file, after decompression.
inline constexpr size_t kMaxTextFileBytes = size_t{1} << 30;

// The bytes of a file, or of standard input for "-". Messages here leave the path to the caller.
absl::StatusOr<std::string> ReadFileBytes(const std::string& path);

// A file's bytes as UTF-8, with LF at the ends of its lines and no byte order mark. It undoes gzip,
// converts UTF-16 that has its mark, and takes what is not UTF-8 as Windows-1252, which adds to
// `warnings`. Binary formats are refused by name.
absl::StatusOr<std::string> DecodeText(std::string bytes, std::vector<std::string>& warnings,
                                       size_t max_bytes = kMaxTextFileBytes);

}  // namespace noflip
