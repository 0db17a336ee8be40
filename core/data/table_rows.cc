#include "core/data/table_rows.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/csv.h"
#include "core/data/label_spelling.h"
#include "core/data/table_doubts.h"
#include "core/data/table_layout.h"
#include "core/data/tree.h"

namespace noflip {
namespace {

// Takes Excel's "sep=;" out of the first line.
std::optional<char> TakeDeclaredDelimiter(std::string& text) {
  const std::string_view line = std::string_view(text).substr(0, text.find('\n'));
  const std::string_view bare = absl::StripPrefix(line, "\"");
  if (bare.size() < 5 || !absl::StartsWithIgnoreCase(bare, "sep=")) return std::nullopt;
  const char delimiter = bare[4];
  if (bare.find_first_not_of(std::string{delimiter, '"', '\r'}, 5) != bare.npos)
    return std::nullopt;
  text.erase(0, line.size());
  return delimiter;
}

std::vector<RawRow> PlainLines(std::string_view text, Warnings& warnings) {
  std::vector<RawRow> rows;
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (TrimSpaces(line).empty()) continue;
    rows.push_back({.line = number, .text = std::string(absl::StripAsciiWhitespace(line))});
  }
  if (!rows.empty() && std::cmp_greater(rows.back().line, rows.size())) {
    warnings.push_back("skipped " + Counted(rows.back().line - rows.size(), "empty line"));
  }
  return rows;
}

void DescribeLayout(const TableLayout& layout, std::span<const TableRecord> records,
                    const RowFormat& format, Warnings& warnings) {
  if (layout.first > 0) {
    warnings.push_back(absl::StrCat("skipped ", Counted(layout.first, "title row"), " before line ",
                                    records[layout.first].line, ", starting with ",
                                    Quoted(records.front().cells.front())));
  }
  if (layout.has_header || !format.text_column.empty()) return;
  // That is TOP's own layout.
  if (layout.columns.text == 0 && LooksLikeTree(records[layout.first].cells.back())) return;
  warnings.push_back(absl::StrCat("has no header; read column ", layout.columns.text + 1,
                                  " as the text, from line ", records[layout.first].line, " on"));
}

std::vector<std::string> KeysOf(const TableRecord& record) {
  std::vector<std::string> keys(record.cells.size());
  std::ranges::transform(record.cells, keys.begin(), SpellingKey);
  return keys;
}

// Files that were joined repeat their header, and the line "sep=;" before it.
absl::Status DropRepeatedHeaders(const TableRecord& header, const RowFormat& format,
                                 std::vector<TableRecord>& rows, Warnings& warnings) {
  const std::vector<std::string> keys = KeysOf(header);
  size_t repeats = 0;
  for (TableRecord& row : rows) {
    const bool names = NamesTextAndLabel(row.cells, format);
    if (row.cells == header.cells || (names && KeysOf(row) == keys)) {
      ++repeats;
      row.cells.clear();
    } else if (names && std::ranges::is_permutation(KeysOf(row), keys)) {
      return ErrorAtLine(row.line, "a header with the columns of line ", header.line,
                         " in another order; keep the two tables in files of their own");
    }
  }
  if (repeats == 0) return absl::OkStatus();
  std::erase_if(rows, [](const TableRecord& row) {
    return row.cells.empty() || (row.cells.size() == 1 && row.cells[0] == "sep=");
  });
  warnings.push_back("skipped " + Counted(repeats, "repeated header"));
  return absl::OkStatus();
}

// Leaves the records that are rows.
absl::Status DropAllButRows(const TableLayout& layout, const RowFormat& format,
                            std::vector<TableRecord>& records, Warnings& warnings) {
  const TableRecord header = records[layout.first];
  const bool fenced = layout.first > 0 && records.front().cells[0].starts_with("```");
  records.erase(records.begin(),
                records.begin() + static_cast<ptrdiff_t>(layout.first + layout.has_header));
  if (fenced && !records.empty() && records.back().cells == std::vector<std::string>{"```"}) {
    records.pop_back();
  }
  if (!layout.has_header) return absl::OkStatus();
  return DropRepeatedHeaders(header, format, records, warnings);
}

}  // namespace

absl::StatusOr<std::vector<RawRow>> ParseTableRows(std::string text, const RowFormat& format,
                                                   bool named_as_table, Warnings& warnings) {
  const std::optional<char> declared = TakeDeclaredDelimiter(text);
  const Dialect dialect = declared ? Dialect{*declared, true} : SniffDialect(text, format);
  std::vector<RawRow> rows;
  if (format.labels != RowFormat::Labels::kRequired && !named_as_table && !dialect.certain &&
      format.text_column.empty() && format.label_column.empty()) {
    rows = PlainLines(text, warnings);
    if (!rows.empty()) WarnOfTableReadAsLines(rows.front(), dialect, warnings);
    return rows;
  }
  std::vector<TableRecord> records;
  RETURN_IF_ERROR(SplitRecords(text, dialect.delimiter, records));
  if (records.empty()) return rows;
  ASSIGN_OR_RETURN(const TableLayout layout, FindLayout(records, format));
  DescribeLayout(layout, records, format, warnings);
  RETURN_IF_ERROR(DropAllButRows(layout, format, records, warnings));
  WarnOfDoubtfulRows(records, layout, dialect.delimiter, format, warnings);

  const Columns& columns = layout.columns;
  for (TableRecord& record : records) {
    if (record.cells.size() > layout.width) {
      return ErrorAtLine(record.line, record.cells.size(), " cells, where the table has ",
                         Counted(layout.width, "column"), "; put quotes around a text that holds ",
                         Quoted({&dialect.delimiter, 1}));
    }
    rows.push_back({record.line, std::string(record.Cell(columns.id)),
                    std::string(record.Cell(columns.text)), std::string(record.Cell(columns.label)),
                    std::string(record.Cell(columns.changed)),
                    std::string(record.Cell(columns.stale_label))});
    record.cells = std::vector<std::string>();
  }
  return rows;
}

}  // namespace noflip
