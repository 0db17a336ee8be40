#include "core/data/table_layout.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/data/label_spelling.h"
#include "core/data/tree.h"

namespace noflip {
namespace {

using Records = std::span<const TableRecord>;

constexpr size_t kSampleRecords = 50;
constexpr std::string_view kChooseColumns =
    "add the header \"text,label\", or give names or numbers with --text-column and --label-column";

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

// Titles are narrower than their table.
size_t FirstOfTable(Records records) {
  const size_t width = CommonestWidth(records);
  return std::ranges::find_if(records,
                              [&](const TableRecord& r) { return r.cells.size() >= width; }) -
         records.begin();
}

bool IsName(std::string_view column) { return !column.empty() && !ColumnPosition(column); }

std::optional<size_t> FindHeader(Records records, const RowFormat& format) {
  for (size_t i = 0; i < std::min(records.size(), kSampleRecords); ++i) {
    if (NamesTextAndLabel(records[i].cells, format)) return i;
  }
  if (records.empty()) return std::nullopt;
  const size_t first = FirstOfTable(records);
  const auto& cells = records[first].cells;
  if (std::ranges::any_of(cells, LooksLikeTree)) return std::nullopt;
  for (size_t i = 0; i < cells.size(); ++i) {
    const bool named = NamesText(cells[i], format) || NamesLabel(cells[i], format);
    if (named && !Recurs(records.subspan(first), i)) return first;
  }
  return std::nullopt;
}

// Of two columns, the text has more words and the label repeats more.
absl::StatusOr<Columns> GuessTwoColumns(Records rows, const RowFormat& format) {
  std::array<std::set<std::string_view>, 2> values;
  std::array<ptrdiff_t, 2> spaces{};
  for (const TableRecord& row : rows) {
    for (size_t i = 0; i < std::min<size_t>(2, row.cells.size()); ++i) {
      values[i].insert(row.cells[i]);
      spaces[i] += std::ranges::count(row.cells[i], ' ');
    }
  }
  const auto is_text = [&](size_t a, size_t b) {
    const bool labels_repeat = values[a].size() > values[b].size();
    return spaces[a] >= spaces[b] && values[a].size() >= values[b].size() &&
           (labels_repeat ||
            (spaces[a] > 0 && spaces[b] == 0 && format.labels == RowFormat::Labels::kRequired));
  };
  const TableRecord& first = rows.front();
  if (!is_text(0, 1) && !is_text(1, 0)) {
    return ErrorAtLine(first.line, "cannot tell the text from the label in ",
                       ListedQuoted(first.cells), "; ", kChooseColumns);
  }
  const size_t text = is_text(0, 1) ? 0 : 1;
  if (!Recurs(rows, 1 - text) && std::ranges::count(first.cells[text], ' ') < 2) {
    return ErrorAtLine(first.line, ListedQuoted(first.cells), " may be a header or a row; ",
                       kChooseColumns);
  }
  return Columns{.text = text, .label = 1 - text};
}

// TOP's files have a text, its tokenised form and a tree; others start with an id or a domain.
std::optional<Columns> ColumnsBesideTrees(Records rows, size_t width) {
  const std::vector<std::string>& first = rows.front().cells;
  const size_t tree = std::ranges::find_if(first, LooksLikeTree) - first.begin();
  if (width < 2 || tree >= std::min(width, first.size())) return std::nullopt;
  std::vector<size_t> spaces(width);
  for (const TableRecord& row : rows) {
    for (size_t i = 0; i < width; ++i)
      spaces[i] += i == tree ? 0 : std::ranges::count(row.Cell(i), ' ');
  }
  size_t text = 0;
  while (text == tree || 2 * spaces[text] < std::ranges::max(spaces)) ++text;
  return Columns{.text = text, .label = tree};
}

absl::StatusOr<Columns> ColumnsWithoutHeader(Records rows, size_t width, const RowFormat& format) {
  const TableRecord& first = rows.front();
  if (!format.text_column.empty() || !format.label_column.empty()) {
    absl::StatusOr<Columns> columns = FindColumns(first.cells, format);
    if (!columns.ok()) return ErrorAtLine(first.line, columns.status().message());
    return Columns{.text = columns->text, .label = columns->label};
  }
  if (const std::optional<Columns> columns = ColumnsBesideTrees(rows, width)) return *columns;
  if (width == 2) return GuessTwoColumns(rows, format);
  if (width > 2) {
    return ErrorAtLine(first.line, "no text or label column among ", ListedQuoted(first.cells, 20),
                       "; ", kChooseColumns);
  }
  if (format.labels != RowFormat::Labels::kRequired) return Columns{};
  return ErrorAtLine(first.line, "found only one column, in ", ListedQuoted(first.cells),
                     "; a row needs a text and a label, with a comma, semicolon or tab between");
}

}  // namespace

bool Recurs(Records records, size_t column) {
  const std::string value = CleanLabel(records.front().cells[column]);
  return std::ranges::any_of(records.subspan(1), [&](const TableRecord& record) {
    return column < record.cells.size() && record.cells != records.front().cells &&
           CleanLabel(record.cells[column]) == value;
  });
}

Dialect SniffDialect(std::string_view text, const RowFormat& format) {
  Dialect best;
  double best_score = 0;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    std::vector<TableRecord> sample;
    const bool whole = SplitRecords(text, delimiter, sample, kSampleRecords).ok();
    const size_t width = CommonestWidth(sample);
    const auto even = std::ranges::count(
        sample, width, [](const TableRecord& record) { return record.cells.size(); });
    const double share =
        width < 2 ? 0 : static_cast<double>(even) / static_cast<double>(sample.size() + !whole);
    const std::optional<size_t> header = FindHeader(sample, format);
    const bool headed = header && sample[*header].cells.size() > 1;
    if (const double score = share + headed; score > best_score) {
      best_score = score;
      best = {.delimiter = delimiter,
              .certain = headed ? share > 0.5 || NamesTextAndLabel(sample[*header].cells, format)
                                : delimiter == '\t' && share == 1,
              .even = share == 1 && sample.size() > 1};
    }
  }
  return best;
}

absl::StatusOr<TableLayout> FindLayout(Records records, const RowFormat& format) {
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
  if (!columns.ok()) return ErrorAtLine(first.line, columns.status().message());
  layout.width = first.cells.size();
  layout.columns = *columns;
  return layout;
}

}  // namespace noflip
