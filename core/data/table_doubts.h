#pragma once

#include <span>
#include <string_view>

#include "core/data/table_layout.h"

// Warnings of what reads without a fault, but is probably not what the file's author meant.
namespace noflip {

// `rows` are the records that are read as rows.
void WarnOfDoubtfulRows(std::span<const TableRecord> rows, const TableLayout& layout,
                        char delimiter, const RowFormat& format, Warnings& warnings);

// `first` is the first row of a file that is read as one text a line.
void WarnOfTableReadAsLines(const RawRow& first, const Dialect& dialect, Warnings& warnings);

}  // namespace noflip
