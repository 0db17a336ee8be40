#include "core/data/csv_faults.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/data/tree.h"

namespace noflip {
namespace {

bool IsLabelCell(std::span<const std::string_view> cells, size_t column,
                 const std::set<std::string_view>& labels) {
  // The 3 of "3,000 euros" is not a label.
  const std::string_view next = column + 1 < cells.size() ? cells[column + 1] : "";
  const bool thousands = std::ranges::find_if_not(next, absl::ascii_isdigit) - next.begin() == 3 &&
                         std::ranges::all_of(cells[column], absl::ascii_isdigit);
  return (labels.contains(cells[column]) && !thousands) || LooksLikeTree(cells[column]);
}

// Finds a row whose label is probably the end of its text: no other row has that label, it follows
// a delimiter and a space as in prose, and a later cell holds a known label.
const TableRecord* FindShiftedLabel(std::span<const TableRecord> records, const Columns& columns,
                                    char delimiter) {
  if (!columns.label || *columns.label < columns.text) return nullptr;
  std::map<std::string_view, int> counts;
  for (const TableRecord& record : records) ++counts[record.Cell(columns.label)];
  counts.erase("");
  if (!HasNoSpaceAfterDelimiter(records.front().source, delimiter)) return nullptr;
  for (const TableRecord& record : records) {
    const std::string_view label = record.Cell(columns.label);
    if (label.empty() || counts[label] > 1) continue;
    const bool prose =
        absl::StrContains(record.source, absl::StrCat(std::string{delimiter, ' '}, label));
    const auto later = std::span(record.cells).subspan(*columns.label + 1);
    if (prose && std::ranges::any_of(later, [&](const std::string& cell) {
          return cell != label && counts.contains(cell);
        })) {
      return &record;
    }
  }
  return nullptr;
}

}  // namespace

bool HasNoSpaceAfterDelimiter(std::string_view text, char delimiter) {
  return !absl::StrContains(text, std::string{delimiter, ' '}) &&
         !absl::StrContains(text, std::string{delimiter, '\n'});
}

std::optional<int> FindStrayQuote(std::span<const TableRecord> records, const TableLayout& layout,
                                  char delimiter, RowBuilder& rows) {
  const std::vector<std::string>& names = records[layout.first].cells;
  const auto is_label = [&](const std::string& name) { return NamesLabel(name, rows.format()); };
  const size_t label =
      layout.columns.label.value_or(std::ranges::find_if(names, is_label) - names.begin());
  const bool labelled = label < layout.width;
  const auto multiline = [](const TableRecord& record) {
    return absl::StrContains(record.source, '\n');
  };
  if (layout.width < 2 || std::ranges::none_of(records, multiline)) return std::nullopt;
  std::set<std::string_view> labels;
  for (const TableRecord& record : records) labels.insert(record.Cell(label));
  labels.erase("");
  bool warned = false;
  for (const TableRecord& record : records.subspan(layout.first)) {
    if (!multiline(record)) continue;
    int lines = 0;
    int wide = 0;
    int with_label = 0;
    for (const auto line : absl::StrSplit(record.source, '\n', absl::SkipWhitespace())) {
      const std::vector<std::string_view> cells = absl::StrSplit(line, delimiter);
      lines += line != "\"";
      wide += cells.size() >= layout.width;
      with_label += labelled && cells.size() >= layout.width &&
                    (IsLabelCell(cells, label, labels) ||
                     IsLabelCell(cells, label + cells.size() - layout.width, labels));
    }
    // The lines look like rows if at least two, and two thirds of all, have enough cells.
    if (wide < 2 || 3 * wide < 2 * lines) continue;
    if ((with_label > 1 && 2 * with_label >= wide) || (delimiter == '\t' && !labelled)) {
      return record.line;
    }
    if (HasNoSpaceAfterDelimiter(record.source, delimiter) && !std::exchange(warned, true)) {
      rows.Warn(absl::StrCat("line ", record.line,
                             ": a quoted text runs over lines that could be rows; check it for a "
                             "stray quote"));
    }
  }
  return std::nullopt;
}

absl::Status RefuseShiftedCells(std::span<const TableRecord> records, const TableLayout& layout,
                                char delimiter) {
  const size_t last = layout.width - 1;
  if (last == layout.columns.label || last == layout.columns.text) return absl::OkStatus();
  records = records.subspan(layout.first);
  if (const TableRecord* shifted = FindShiftedLabel(records, layout.columns, delimiter)) {
    return ErrorAtLine(shifted->line, Quoted(shifted->Cell(layout.columns.label)),
                       " would be the label, but looks like part of the text; put quotes around a ",
                       "text that holds the delimiter");
  }
  const auto overflows = [&](const TableRecord& record) {
    return record.cells.size() == layout.width && record.source.ends_with(delimiter);
  };
  const auto is_short = [&](const TableRecord& record) {
    return record.cells.size() < layout.width;
  };
  const auto found = std::ranges::find_if(records, overflows);
  if (found == records.end() || found == records.begin() ||
      std::ranges::none_of(records, is_short)) {
    return absl::OkStatus();
  }
  return ErrorAtLine(found->line, "one cell more than the table has columns; put quotes around a ",
                     "text that holds the delimiter, or remove the one at the line's end");
}

}  // namespace noflip
