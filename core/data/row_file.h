#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"
#include "noflip/v1/dataset.pb.h"

namespace noflip {

// What messages call the file at `path`.
std::string RowFileName(const std::string& path);

// At least one row from a table, JSON Lines, a JSON array or, where labels are not required, plain
// lines. "-" is standard input. Whatever is skipped or guessed adds to `warnings`. Those and errors
// name the file and, where there is one, the line.
absl::StatusOr<v1::Rows> ReadRowFile(const std::string& path, const RowFormat& format,
                                     Warnings& warnings);

// The same from the bytes of the file at `path`, which is not opened.
absl::StatusOr<v1::Rows> ParseRowFile(std::string bytes, const std::string& path,
                                      const RowFormat& format, Warnings& warnings);

// The content of a file that ReadRowFile reads back: CSV or TSV if `path` ends so, else JSON Lines.
std::string FormatRowFile(const v1::Rows& rows, std::string_view path);

}  // namespace noflip
