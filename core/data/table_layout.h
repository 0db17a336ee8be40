#pragma once

#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "core/data/columns.h"
#include "core/data/row_format.h"
#include "core/data/table_record.h"

// Finds a table's header and columns.
namespace noflip {

// A header is looked for among this many records, and a delimiter is judged by as many.
inline constexpr size_t kSampleRecords = 50;

struct TableLayout {
  size_t first = 0;  // The header, or without one the first row. Records before it are titles.
  bool has_header = false;
  size_t width = 0;
  Columns columns;
};

size_t CommonestWidth(std::span<const TableRecord> records);

// Whether a different record has the same cell in `column`, as labels do and headers do not.
bool Recurs(const TableRecord& record, size_t column, std::span<const TableRecord> records);

// The position of the record that names the columns, where that is clear.
std::optional<size_t> FindHeader(std::span<const TableRecord> records, const RowFormat& format);

// Refuses to guess where a table without a header leaves doubt.
absl::StatusOr<TableLayout> FindLayout(std::span<const TableRecord> records,
                                       const RowFormat& format);

}  // namespace noflip
