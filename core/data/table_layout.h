#pragma once

#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "core/data/columns.h"
#include "core/data/row_format.h"
#include "core/data/table_record.h"

// Finds a table's header and columns.
namespace noflip {

// The search for a header, and the choice of a delimiter, read this many records.
inline constexpr size_t kSampleRecords = 50;

struct TableLayout {
  size_t first = 0;  // The header, or else the first row. Earlier records are titles.
  bool has_header = false;
  size_t width = 0;
  Columns columns;
};

size_t CommonestWidth(std::span<const TableRecord> records);

// Whether a different record has the same cell in `column`, as labels do and headers do not.
bool Recurs(const TableRecord& record, size_t column, std::span<const TableRecord> records);

// Returns the position of the header, or nothing if no record clearly is one.
std::optional<size_t> FindHeader(std::span<const TableRecord> records, const RowFormat& format);

// Returns an error instead of guessing if the columns of a table are ambiguous.
absl::StatusOr<TableLayout> FindLayout(std::span<const TableRecord> records,
                                       const RowFormat& format);

}  // namespace noflip
