#include "core/data/table_rows.h"

#include <algorithm>
#include <set>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/data/tree.h"

namespace noflip {
namespace {

// Whether the record is Excel's "sep=" line in concatenated files, or a Markdown fence or rule.
bool IsDecoration(const TableRecord& record) {
  if (record.cells.size() == 1) return record.cells[0] == "sep=" || record.cells[0] == "```";
  return record.cells.back().size() > 2 && std::ranges::all_of(record.cells, [](const auto& cell) {
           return cell.empty() || (cell.size() > 2 && cell.find_first_not_of("-:") == cell.npos);
         });
}

// Returns an error if a record above the header looks like a row, or one at the end like a total.
absl::Status CheckTitlesAndTotals(std::span<const TableRecord> records, const TableLayout& layout) {
  if (!layout.columns.label) return absl::OkStatus();
  const size_t label = *layout.columns.label;
  const std::span<const TableRecord> below = records.subspan(layout.first + layout.has_header);
  for (const TableRecord& title : records.first(std::min(layout.first, kSampleRecords))) {
    if (title.Cell(layout.columns.text).empty() || !Recurs(title, label, below)) continue;
    return ErrorAtLine(title.line, ListedQuoted(title.cells), " looks like a row, but line ",
                       records[layout.first].line,
                       " like the header; put the header \"text,label\" above all rows");
  }
  // Totals and counts stand below the rows, with a number where the label would be.
  const auto has_number = [&](const TableRecord& record) {
    return record.Cell(label).find_first_not_of("0123456789., %") == std::string_view::npos;
  };
  const auto footer = std::find_if_not(below.rbegin(), below.rend(), has_number).base();
  if (footer == below.end()) return absl::OkStatus();
  std::set<std::string_view> names;
  for (const TableRecord& row : std::span(below.begin(), footer)) names.insert(row.Cell(label));
  // If all labels are numbers, a total shows only as a last row whose number no other row has.
  if (names.empty() && Recurs(below.back(), label, below)) return absl::OkStatus();
  for (const TableRecord& record :
       std::span(names.empty() ? below.end() - 1 : footer, below.end())) {
    const std::string_view text = record.Cell(layout.columns.text);
    const std::string key = NameKey(text);
    const bool count = !text.empty() && !record.Cell(label).empty() && names.contains(text);
    if (count || key == "total" || key == "grandtotal") {
      return ErrorAtLine(record.line,
                         "looks like a total; remove it, or move it up if it is a row");
    }
  }
  return absl::OkStatus();
}

void WarnOfMissingHeader(std::span<const TableRecord> records, const TableLayout& layout,
                         RowBuilder& rows) {
  const TableRecord& first = records[layout.first];
  const std::optional<size_t> label = layout.columns.label;
  if (LooksLikeTree(first.Cell(label)) || !label || Recurs(first, *label, records)) return;
  rows.Warn(absl::StrCat("line ", first.line, ": ", ListedQuoted(first.cells),
                         " was read as a row, as the columns have numbers; if it is a header, "
                         "give its names instead"));
}

}  // namespace

absl::Status AddTable(std::span<const TableRecord> records, const TableLayout& layout,
                      RowBuilder& rows) {
  RETURN_IF_ERROR(CheckTitlesAndTotals(records, layout));
  if (!layout.has_header) WarnOfMissingHeader(records, layout, rows);
  const TableRecord& first = records[layout.first];
  rows.SetColumns(layout.columns, layout.has_header ? first.cells : std::vector<std::string>());
  for (size_t i = 0; i < layout.first; ++i) rows.LeaveOut("title row", records[i].line);

  for (const TableRecord& record : records.subspan(layout.first + layout.has_header)) {
    if (IsDecoration(record)) continue;
    const bool names = NamesTextAndLabel(record.cells, rows.format());
    if (layout.has_header &&
        (record.cells == first.cells ||
         (names && std::ranges::equal(record.cells, first.cells, {}, NameKey, NameKey)))) {
      rows.LeaveOut("repeated header", record.line);
      continue;
    }
    // A row can look like a header by chance, as "question,topic" does. But then its label recurs.
    if (names && !Recurs(record, layout.columns.label.value_or(layout.width - 1), records)) {
      return ErrorAtLine(record.line, ListedQuoted(record.cells),
                         " looks like another table's header; keep each table in its own file");
    }
    if (record.cells.size() > layout.width) {
      return ErrorAtLine(
          record.line, record.cells.size(), " cells, where the table has ",
          Counted(layout.width, "column"),
          "; put quotes around a text that holds the delimiter, or name every column");
    }
    RETURN_IF_ERROR(
        rows.Add(record.line, [&](size_t column) { return std::string(record.Cell(column)); }));
  }
  return absl::OkStatus();
}

}  // namespace noflip
