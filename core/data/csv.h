#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

// The syntax of CSV and its relatives, with no idea of what the columns mean.
namespace noflip {

struct TableRecord {
  int line = 0;                    // Where it starts, from 1.
  std::vector<std::string> cells;  // The last is not empty.

  // Empty where there is no such cell.
  std::string_view Cell(std::optional<size_t> column) const {
    return column && *column < cells.size() ? cells[*column] : std::string_view();
  }
};

// Appends up to `most` records that are not empty. Those before an error stay. Cells outside quotes
// are trimmed. Between tabs, a quote that does not enclose its cell is an ordinary character.
absl::Status SplitRecords(std::string_view text, char delimiter, std::vector<TableRecord>& records,
                          size_t most = SIZE_MAX);

// One line. A cell that a spreadsheet would take for a formula gets an apostrophe before it, which
// SplitRecords takes off again.
std::string JoinRecord(std::span<const std::string_view> cells, char delimiter);

}  // namespace noflip
