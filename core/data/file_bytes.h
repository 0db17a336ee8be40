#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

// Messages here leave the file's name to the caller.
namespace noflip {

// The bytes of a file, or of standard input for "-".
absl::StatusOr<std::string> ReadFileBytes(const std::string& path, const RowFormat& format);

// What gzip data holds. Other bytes stay as they are.
absl::StatusOr<std::string> Gunzip(std::string bytes, const RowFormat& format);

}  // namespace noflip
