#include "core/data/table_doubts.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/data/tree.h"

namespace noflip {
namespace {

using Records = std::span<const TableRecord>;

template <typename... Parts>
void WarnAtLine(Warnings& warnings, int line, const Parts&... parts) {
  warnings.push_back(absl::StrCat("line ", line, ": ", parts...));
}

// Prose has a space or a line's end after its commas, and a table has not.
size_t CountTightDelimiters(std::string_view text, char delimiter) {
  size_t count = 0;
  for (size_t at = 0; at + 1 < text.size(); ++at) {
    count += text[at] == delimiter && text[at + 1] != ' ' && text[at + 1] != '\n';
  }
  return count;
}

// Two stray quotes make one valid cell of all the rows between them.
void WarnOfSwallowedRows(Records rows, const TableLayout& layout, char delimiter,
                         Warnings& warnings) {
  std::set<std::string_view> labels;
  for (const TableRecord& row : rows) labels.insert(row.Cell(layout.columns.label));
  labels.erase("");
  const auto has_label = [&](std::string_view line) {
    const size_t first = line.find(delimiter);
    return first != line.npos && (labels.contains(line.substr(line.rfind(delimiter) + 1)) ||
                                  labels.contains(line.substr(0, first)));
  };
  const auto holds_rows = [&](std::string_view cell) {
    if (layout.width < 2 || !absl::StrContains(cell, '\n')) return false;
    const std::vector<std::string_view> lines = absl::StrSplit(cell, '\n', absl::SkipEmpty());
    const size_t of_rows = (lines.size() - 1) * (layout.width - 1);
    return lines.size() > 1 && (CountTightDelimiters(cell, delimiter) >= of_rows ||
                                std::ranges::any_of(lines, has_label));
  };
  const auto found = std::ranges::find_if(
      rows, [&](const TableRecord& row) { return std::ranges::any_of(row.cells, holds_rows); });
  if (found == rows.end()) return;
  WarnAtLine(warnings, found->line,
             "a quoted text runs over lines that look like rows; check it for a stray quote");
}

// The header of a second file that was joined on, or one whose columns were given by number.
void WarnOfHeaderRow(Records rows, const TableLayout& layout, const RowFormat& format,
                     Warnings& warnings) {
  auto found = std::ranges::find_if(
      rows, [&](const TableRecord& row) { return NamesTextAndLabel(row.cells, format); });
  const std::optional<size_t> label = layout.columns.label;
  if (!layout.has_header && !format.text_column.empty() && !rows.front().Cell(label).empty() &&
      !LooksLikeTree(rows.front().Cell(label)) && !Recurs(rows, *label)) {
    found = rows.begin();
  }
  if (found == rows.end()) return;
  WarnAtLine(warnings, found->line, ListedQuoted(found->cells),
             " may be a header, and was read as a row; remove it if it is one");
}

void WarnOfTotalRow(const TableRecord& last, const Columns& columns, Warnings& warnings) {
  double number = 0;
  if (absl::EqualsIgnoreCase(last.Cell(columns.text), "total") &&
      absl::SimpleAtod(last.Cell(columns.label), &number)) {
    WarnAtLine(warnings, last.line, "looks like a total, and was read as a row");
  }
}

}  // namespace

void WarnOfDoubtfulRows(Records rows, const TableLayout& layout, char delimiter,
                        const RowFormat& format, Warnings& warnings) {
  if (rows.empty()) return;
  WarnOfSwallowedRows(rows, layout, delimiter, warnings);
  WarnOfHeaderRow(rows, layout, format, warnings);
  WarnOfTotalRow(rows.back(), layout.columns, warnings);
}

void WarnOfTableReadAsLines(const RawRow& first, const Dialect& dialect, Warnings& warnings) {
  if (!dialect.even || CountTightDelimiters(first.text, dialect.delimiter) == 0) return;
  WarnAtLine(warnings, first.line, Quoted(first.text),
             " may be a row of a table, and was read as one text, like the lines after it; for a "
             "table, add a header, name the file .csv, or give --text-column");
}

}  // namespace noflip
