#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/data/columns.h"
#include "core/data/csv.h"
#include "core/data/row_format.h"

// Works out how a table is laid out from its content alone.
namespace noflip {

struct Dialect {
  char delimiter = ',';
  // Whether it is a table beyond doubt, and not lines of prose that happen to have commas.
  bool certain = false;
  bool even = false;  // Its first lines have the same number of cells, two or more.
};

Dialect SniffDialect(std::string_view text, const RowFormat& format);

// Whether the first record's cell in `column`, which it must have, comes again, as a label would.
bool Recurs(std::span<const TableRecord> records, size_t column);

struct TableLayout {
  size_t first = 0;  // The header, or without one the first row. Records before it are titles.
  bool has_header = false;
  size_t width = 0;
  Columns columns;
};

// `records` is not empty. Refuses to guess where a table without a header leaves doubt.
absl::StatusOr<TableLayout> FindLayout(std::span<const TableRecord> records,
                                       const RowFormat& format);

}  // namespace noflip
