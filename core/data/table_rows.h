#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

namespace noflip {

// The rows of delimited text, as DecodeText gives it. Where labels are not required, text that is
// not clearly a table, by its content or because it is `named_as_table`, is read as one text a
// line.
absl::StatusOr<std::vector<RawRow>> ParseTableRows(std::string text, const RowFormat& format,
                                                   bool named_as_table, Warnings& warnings);

}  // namespace noflip
