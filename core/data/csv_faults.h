#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/data/row_builder.h"
#include "core/data/table_layout.h"

// Detects quoting mistakes that leave a delimited file well formed but change its rows.
namespace noflip {

// Whether no delimiter is followed by a space or a line end. That is usual in a table, and unusual
// in prose.
bool HasNoSpaceAfterDelimiter(std::string_view text, char delimiter);

// Two stray quotes turn all the rows between them into one valid cell. Returns the line of the
// first record whose lines mostly look like rows: they have enough cells, and a known label in the
// label's position.
std::optional<int> FindStrayQuote(std::span<const TableRecord> records, const TableLayout& layout,
                                  char delimiter, RowBuilder& rows);

// A delimiter in an unquoted text pushes the later cells to the right. If the last column is empty,
// the row still fits the table, so this looks for other signs of the shift.
absl::Status RefuseShiftedCells(std::span<const TableRecord> records, const TableLayout& layout,
                                char delimiter);

}  // namespace noflip
