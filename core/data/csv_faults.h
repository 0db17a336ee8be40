#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/data/row_builder.h"
#include "core/data/table_layout.h"

// Finds the faults of quoting that leave delimited text well formed, and change its rows.
namespace noflip {

// Prose has a space or a line's end after its commas, and a table has not.
bool IsTight(std::string_view text, char delimiter);

// Two stray quotes make one valid cell of all the rows between them. Returns the line of the first
// record whose lines are mostly as wide as rows, and have the table's labels where rows have them.
std::optional<int> FindStrayQuote(std::span<const TableRecord> records, const TableLayout& layout,
                                  char delimiter, RowBuilder& rows);

// A delimiter in a text without quotes pushes the cells after it to the right. Where the last
// column is empty, the row then still fits its table.
absl::Status RefuseShiftedCells(std::span<const TableRecord> records, const TableLayout& layout,
                                char delimiter);

}  // namespace noflip
