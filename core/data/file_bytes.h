#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

// Reads and unpacks files. Errors do not name the file, because the caller adds that.
namespace noflip {

// Reads a file, or standard input if `path` is "-".
absl::StatusOr<std::string> ReadFileBytes(const std::string& path, const RowFormat& format);

// Decompresses gzip data, and returns any other bytes unchanged.
absl::StatusOr<std::string> Gunzip(std::string bytes, const RowFormat& format);

}  // namespace noflip
