#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"

namespace noflip {

inline constexpr size_t kMaxCells = 16384;  // The most cells in a record. Excel has the same limit.

// A line of a table, whether that comes as delimited text, as a sheet or as JSON arrays.
struct TableRecord {
  int line = 0;  // Where it starts, from 1.
  std::vector<std::string> cells;
  std::string_view source;  // In delimited text, what the cells were split from.

  // Returns an empty view if there is no such cell.
  std::string_view Cell(std::optional<size_t> column) const {
    return column && *column < cells.size() ? cells[*column] : std::string_view();
  }

  // Removes the empty cells at the end. Readers drop a record that has none left.
  void Trim() {
    while (!cells.empty() && absl::StripAsciiWhitespace(cells.back()).empty()) cells.pop_back();
  }
};

}  // namespace noflip
