#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

namespace noflip {

// Returns the name that messages use for the file at `path`.
std::string RowFileName(const std::string& path);

// Reads at least one row from a file in any supported format. "-" is standard input. Warnings and
// errors name the file and, if there is one, the line.
absl::StatusOr<FileRows> ReadRowFile(const std::string& path, const RowFormat& format);

// The same as ReadRowFile, for bytes that are already in memory. `path` is not opened.
absl::StatusOr<FileRows> ParseRowFile(std::string bytes, const std::string& path,
                                      const RowFormat& format);

}  // namespace noflip
