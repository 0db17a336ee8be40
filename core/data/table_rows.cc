#include "core/data/table_rows.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/csv.h"
#include "core/data/label_spelling.h"
#include "core/data/table_layout.h"

namespace noflip {
namespace {

// Where a file has other line ends throughout, those inside its quotes were converted too.
void UnifyLineEnds(std::string& text) {
  const auto line_feeds = std::ranges::count(text, '\n');
  if (line_feeds == 0) return std::replace(text.begin(), text.end(), '\r', '\n');
  ptrdiff_t pairs = 0;
  for (size_t at = 0; (at = text.find("\r\n", at)) != text.npos; at += 2) ++pairs;
  if (pairs == line_feeds) absl::StrReplaceAll({{"\r\n", "\n"}}, &text);
}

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

void DescribeLayout(const TableLayout& layout, std::span<const Record> records,
                    const RowFormat& format, Warnings& warnings) {
  if (layout.first > 0) {
    warnings.push_back(absl::StrCat("skipped ", Counted(layout.first, "title row"), " before line ",
                                    records[layout.first].line, ", starting with ",
                                    Quoted(records.front().cells.front())));
  }
  if (layout.has_header || !format.text_column.empty()) return;
  warnings.push_back(absl::StrCat("has no header; read column ", layout.columns.text + 1,
                                  " as the text, from line ", records[layout.first].line, " on"));
}

// Two stray quotes make one valid cell of all the rows between them.
void WarnOfSwallowedRows(std::span<const RawRow> rows, char delimiter, Warnings& warnings) {
  std::set<std::string_view> labels;
  for (const RawRow& row : rows) labels.insert(row.label);
  labels.erase("");
  for (const RawRow& row : rows) {
    if (!absl::StrContains(row.text, '\n')) continue;
    for (const std::string_view line : absl::StrSplit(row.text, '\n')) {
      const size_t first = line.find(delimiter);
      if (first == line.npos || !(labels.contains(line.substr(line.rfind(delimiter) + 1)) ||
                                  labels.contains(line.substr(0, first)))) {
        continue;
      }
      warnings.push_back(absl::StrCat("line ", row.line, ": a quoted text runs over lines that ",
                                      "look like rows; check it for a stray quote"));
      return;
    }
  }
}

void WarnOfTotalRow(std::span<const RawRow> rows, Warnings& warnings) {
  if (rows.empty()) return;
  const RawRow& last = rows.back();
  double number = 0;
  if (absl::EqualsIgnoreCase(last.text, "total") && absl::SimpleAtod(last.label, &number)) {
    warnings.push_back(
        absl::StrCat("line ", last.line, ": looks like a total, and was read as a row"));
  }
}

}  // namespace

absl::StatusOr<std::vector<RawRow>> ParseTableRows(std::string text, const RowFormat& format,
                                                   bool named_as_table, Warnings& warnings) {
  UnifyLineEnds(text);
  const std::optional<char> declared = TakeDeclaredDelimiter(text);
  const Dialect dialect = declared ? Dialect{*declared, true} : SniffDialect(text, format);
  if (format.labels != RowFormat::Labels::kRequired && !named_as_table && !dialect.certain &&
      format.text_column.empty() && format.label_column.empty()) {
    return PlainLines(text, warnings);
  }
  std::vector<Record> records;
  RETURN_IF_ERROR(SplitRecords(text, dialect.delimiter, records));
  std::vector<RawRow> rows;
  if (records.empty()) return rows;
  ASSIGN_OR_RETURN(const TableLayout layout, FindLayout(records, format));
  DescribeLayout(layout, records, format, warnings);

  size_t repeated_headers = 0;
  for (Record& record : std::span(records).subspan(layout.first + layout.has_header)) {
    if (layout.has_header && record.cells == records[layout.first].cells) {
      ++repeated_headers;
      continue;
    }
    if (record.cells.size() > layout.width) {
      return ErrorAtLine(record.line, record.cells.size(), " cells, where the table has ",
                         Counted(layout.width, "column"), "; put quotes around a text that holds ",
                         Quoted({&dialect.delimiter, 1}));
    }
    const auto cell = [&](std::optional<size_t> column) {
      return column && *column < record.cells.size() ? record.cells[*column] : std::string();
    };
    const Columns& columns = layout.columns;
    rows.push_back({record.line, cell(columns.id), cell(columns.text), cell(columns.label)});
    record.cells = std::vector<std::string>();
  }
  if (repeated_headers > 0) {
    warnings.push_back("skipped " + Counted(repeated_headers, "repeated header"));
  }
  WarnOfSwallowedRows(rows, dialect.delimiter, warnings);
  WarnOfTotalRow(rows, warnings);
  return rows;
}

}  // namespace noflip
