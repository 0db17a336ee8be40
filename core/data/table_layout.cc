#include "core/data/table_layout.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/data/label_spelling.h"
#include "core/data/row_reasons.h"
#include "core/data/tree.h"

namespace noflip {
namespace {

using Records = std::span<const TableRecord>;

// Skips the titles above a table, which are recognised by having fewer cells than its rows.
size_t FirstOfTable(Records records) {
  if (records[0].cells.size() == 1 && NameKey(records[0].cells[0]) == "text") return 0;
  const size_t width = CommonestWidth(records);
  return std::ranges::find_if(records,
                              [&](const TableRecord& r) { return r.cells.size() >= width; }) -
         records.begin();
}

bool IsName(std::string_view column) { return !column.empty() && !ColumnPosition(column); }

// pandas names the columns of a frame that has no names 0, 1 and so on, after that of its index.
bool IsNumberedHeader(const TableRecord& record) {
  if (record.cells.size() < 3 || !record.cells[0].empty()) return false;
  for (size_t i = 1; i < record.cells.size(); ++i) {
    if (record.cells[i] != absl::StrCat(i - 1)) return false;
  }
  return true;
}

// A column "comment" or "review" holds the texts in some tables, and a labeller's notes in others.
absl::Status RefuseNotesAsTexts(Records table, const Columns& columns) {
  const std::vector<std::string>& names = table.front().cells;
  const std::string key = NameKey(names[columns.text]);
  if (key != "comment" && key != "review") return absl::OkStatus();
  std::vector<ptrdiff_t> spaces(names.size());
  for (const TableRecord& row : table.first(std::min(table.size(), kSampleRecords)).subspan(1)) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (i != columns.label) spaces[i] += std::ranges::count(row.Cell(i), ' ');
    }
  }
  const size_t wordiest = std::ranges::max_element(spaces) - spaces.begin();
  if (spaces[wordiest] == spaces[columns.text]) return absl::OkStatus();
  return WithReason(ErrorAtLine(table.front().line, "both ", Quoted(names[wordiest]), " and ",
                                Quoted(names[columns.text]), " could be the text column"),
                    reasons::kUnclearColumn, {{"role", "text"}});
}

absl::Status HeaderOrRow(const TableRecord& first, size_t text) {
  return WithReason(ErrorAtLine(first.line, ListedQuoted(first.cells), " may be a header or a row"),
                    first.cells[0] == "0" ? reasons::kNumberedHeaderOrRow : reasons::kHeaderOrRow,
                    {{"text_name", std::string(TruncateUtf8(first.Cell(text), 80))},
                     {"label_name", std::string(TruncateUtf8(first.Cell(1 - text), 80))},
                     {"text_number", absl::StrCat(text + 1)},
                     {"label_number", absl::StrCat(2 - text)}});
}

// Tells the text from the label in a table without a header: texts have more words, and labels
// repeat more.
absl::StatusOr<Columns> GuessTwoColumns(Records rows) {
  std::array<std::set<std::string_view>, 2> values;
  std::array<ptrdiff_t, 2> spaces{};
  for (const TableRecord& row : rows) {
    for (const size_t i : {0, 1}) {
      values[i].insert(row.Cell(i));
      spaces[i] += std::ranges::count(row.Cell(i), ' ');
    }
  }
  const auto is_text = [&](size_t a, size_t b) {
    return spaces[a] >= spaces[b] && values[a].size() > values[b].size();
  };
  const TableRecord& first = rows.front();
  if (!is_text(0, 1) && !is_text(1, 0)) {
    return WithReason(ErrorAtLine(first.line, "cannot tell the text from the label in ",
                                  ListedQuoted(first.cells)),
                      reasons::kNoHeader);
  }
  const size_t text = is_text(0, 1) ? 0 : 1;
  const bool of_pandas = first.Cell(0) == "0" && first.Cell(1) == "1";
  if (of_pandas || !Recurs(first, 1 - text, rows)) return HeaderOrRow(first, text);
  return Columns{.text = text, .label = 1 - text};
}

// Finds the columns of a table of trees without a header. TOP's files have a text, its tokenised
// form and a tree, and others start with an id or a domain. So the text is the first column with at
// least half as many spaces as the wordiest.
std::optional<Columns> ColumnsBesideTrees(Records rows, size_t width) {
  const std::vector<std::string>& first = rows.front().cells;
  const size_t tree = std::ranges::find_if(first, LooksLikeTree) - first.begin();
  if (width < 2 || tree >= std::min(width, first.size())) return std::nullopt;
  std::vector<size_t> spaces(width);
  for (const TableRecord& row : rows) {
    for (size_t i = 0; i < width; ++i) {
      spaces[i] += i == tree ? 0 : std::ranges::count(row.Cell(i), ' ');
    }
  }
  size_t text = 0;
  while (text == tree || 2 * spaces[text] < std::ranges::max(spaces)) ++text;
  return Columns{.text = text, .label = tree};
}

absl::StatusOr<Columns> ColumnsWithoutHeader(Records rows, size_t width, const RowFormat& format) {
  const TableRecord& first = rows.front();
  if (!format.text_column.empty() || !format.label_column.empty()) {
    const absl::StatusOr<Columns> columns = FindColumns(first.cells, format);
    if (!columns.ok()) return AtLine(first.line, columns.status());
    return Columns{.text = columns->text, .label = columns->label};
  }
  if (const std::optional<Columns> columns = ColumnsBesideTrees(rows, width)) return *columns;
  if (width == 2) return GuessTwoColumns(rows);
  if (width > 2) {
    return WithReason(
        ErrorAtLine(first.line, "no text or label column among ", ListedQuoted(first.cells, 20)),
        reasons::kNoHeader);
  }
  if (format.labels != RowFormat::Labels::kRequired) return Columns{};
  return ErrorAtLine(first.line, "found only one column, in ", ListedQuoted(first.cells),
                     "; a row needs a text and a label, with a comma, semicolon or tab between");
}

}  // namespace

size_t CommonestWidth(Records records) {
  std::map<size_t, int> counts;
  for (const TableRecord& record : records) ++counts[record.cells.size()];
  size_t best = 0;
  int most = 0;
  for (const auto& [width, count] : counts) {
    if (count >= most) std::tie(best, most) = std::pair(width, count);
  }
  return best;
}

bool Recurs(const TableRecord& record, size_t column, Records records) {
  const std::string value = CleanLabel(record.Cell(column));
  return !value.empty() && std::ranges::any_of(records, [&](const TableRecord& other) {
    return CleanLabel(other.Cell(column)) == value && other.cells != record.cells;
  });
}

std::optional<size_t> FindHeader(Records records, const RowFormat& format) {
  for (size_t i = 0; i < std::min(records.size(), kSampleRecords); ++i) {
    if (NamesTextAndLabel(records[i].cells, format)) return i;
  }
  if (records.empty()) return std::nullopt;
  if (IsNumberedHeader(records[0])) return 0;

  // One usual name is enough for a header, unless its cells recur as a row's would, as in
  // "question,ask_human".
  const size_t first = FirstOfTable(records);
  const TableRecord& record = records[first];
  if (std::ranges::any_of(record.cells, LooksLikeTree)) return std::nullopt;
  for (size_t i = 0; i < record.cells.size(); ++i) {
    if (!NamesText(record.cells[i], format) && !NamesLabel(record.cells[i], format)) continue;
    const bool other_recurs = record.cells.size() == 2 && Recurs(record, 1 - i, records);
    if (!other_recurs && !Recurs(record, i, records)) return first;
  }
  return std::nullopt;
}

absl::StatusOr<TableLayout> FindLayout(Records records, const RowFormat& format) {
  if (records.empty()) return Refuse("has no rows");
  const std::optional<size_t> header = FindHeader(records, format);
  TableLayout layout{
      .first = header ? *header : FirstOfTable(records),
      .has_header = header || IsName(format.text_column) || IsName(format.label_column)};
  const TableRecord& first = records[layout.first];
  if (!layout.has_header) {
    layout.width = CommonestWidth(records);
    ASSIGN_OR_RETURN(layout.columns,
                     ColumnsWithoutHeader(records.subspan(layout.first), layout.width, format));
    return layout;
  }
  const absl::StatusOr<Columns> columns = FindColumns(first.cells, format);
  if (!columns.ok()) return AtLine(first.line, columns.status());
  layout.width = first.cells.size();
  layout.columns = *columns;
  if (format.text_column.empty()) {
    RETURN_IF_ERROR(RefuseNotesAsTexts(records.subspan(layout.first), *columns));
  }

  // If this supposed header were really a row, the other column's labels would be lost silently.
  if (format.labels == RowFormat::Labels::kOptional && format.text_column.empty() &&
      layout.width == 2 && !columns->label && !columns->id && !columns->text_pair &&
      NameKey(first.cells[columns->text]) != "text" &&
      Recurs(records.back(), 1 - columns->text, records)) {
    return HeaderOrRow(first, columns->text);
  }
  return layout;
}

}  // namespace noflip
