#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

namespace noflip {

// What messages call the file at `path`.
std::string RowFileName(const std::string& path);

// At least one row from a file in any format of docs/files.md. "-" is standard input. Warnings and
// errors name the file and, where there is one, the line.
absl::StatusOr<FileRows> ReadRowFile(const std::string& path, const RowFormat& format);

// The same from the bytes of the file at `path`, which is not opened.
absl::StatusOr<FileRows> ParseRowFile(std::string bytes, const std::string& path,
                                      const RowFormat& format);

}  // namespace noflip
