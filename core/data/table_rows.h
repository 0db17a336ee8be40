#pragma once

#include <span>

#include "absl/status/status.h"
#include "core/data/row_builder.h"
#include "core/data/table_layout.h"
#include "core/data/table_record.h"

namespace noflip {

// Adds the records that are rows, and leaves out titles and headers.
absl::Status AddTable(std::span<const TableRecord> records, const TableLayout& layout,
                      RowBuilder& rows);

}  // namespace noflip
