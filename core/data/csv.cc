#include "core/data/csv.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/data/row_format.h"

namespace noflip {
namespace {

// Looks past apostrophes, so that a text that starts with its own gets one more and keeps them.
bool LooksLikeFormula(std::string_view cell) {
  const size_t start = cell.find_first_not_of("' \t\r\n");
  if (start == cell.npos) return false;
  const bool negative_number =
      cell.size() > 1 && cell[0] == '-' && std::ranges::all_of(cell.substr(1), absl::ascii_isdigit);
  return !negative_number && std::string_view("=+-@").find(cell[start]) != cell.npos;
}

void SkipPadding(std::string_view& text) {
  while (text.starts_with(' ') || text.starts_with('\r')) text.remove_prefix(1);
}

// Takes a cell from its opening quote to what follows the closing one, if it is well formed.
std::optional<std::string> TakeQuoted(std::string_view& text, char delimiter) {
  std::string_view rest = text.substr(1);
  std::string cell;
  while (true) {
    const size_t quote = rest.find('"');
    if (quote == rest.npos) return std::nullopt;
    cell += rest.substr(0, quote);
    rest.remove_prefix(quote + 1);
    if (!absl::ConsumePrefix(&rest, "\"")) break;
    cell += '"';
  }
  SkipPadding(rest);
  while (delimiter != '\t' && absl::ConsumePrefix(&rest, "\t")) SkipPadding(rest);
  if (!rest.empty() && rest.front() != delimiter && rest.front() != '\n') return std::nullopt;
  text = rest;
  return cell;
}

std::optional<std::string> TakeCell(std::string_view& text, char delimiter) {
  SkipPadding(text);
  if (text.starts_with('"')) {
    std::optional<std::string> cell = TakeQuoted(text, delimiter);
    if (cell || delimiter != '\t') return cell;
  }
  const auto end = std::ranges::find_if(text, [&](char c) { return c == delimiter || c == '\n'; });
  const std::string_view cell(text.begin(), end);
  text.remove_prefix(cell.size());
  return std::string(absl::StripAsciiWhitespace(cell));
}

}  // namespace

absl::Status SplitRecords(std::string_view text, char delimiter, std::vector<TableRecord>& records,
                          size_t most) {
  constexpr size_t kMaxCells = 16384;  // As in Excel.
  for (int line = 1; !text.empty() && records.size() < most; ++line) {
    TableRecord record{.line = line};
    do {
      std::optional<std::string> cell = TakeCell(text, delimiter);
      if (!cell) {
        return ErrorAtLine(line,
                           "a cell starts with a quote and does not end with one; put the whole "
                           "cell in quotes, and double the quotes inside it");
      }
      line += static_cast<int>(std::ranges::count(*cell, '\n'));
      if (cell->starts_with('\'') && LooksLikeFormula(*cell)) cell->erase(0, 1);
      record.cells.push_back(*std::move(cell));
      if (record.cells.size() > kMaxCells) {
        return ErrorAtLine(record.line, "more than ", kMaxCells, " cells; put one row on a line");
      }
    } while (absl::ConsumePrefix(&text, {&delimiter, 1}));
    absl::ConsumePrefix(&text, "\n");
    while (!record.cells.empty() && absl::StripAsciiWhitespace(record.cells.back()).empty()) {
      record.cells.pop_back();
    }
    if (!record.cells.empty()) records.push_back(std::move(record));
  }
  return absl::OkStatus();
}

std::string JoinRecord(std::span<const std::string_view> cells, char delimiter) {
  std::string line;
  for (const std::string_view cell : cells) {
    const bool guard = LooksLikeFormula(cell);
    // A spreadsheet may split on another delimiter than ours.
    if (guard || cell.find_first_of(",;|\t\r\n\"") != cell.npos ||
        absl::StripAsciiWhitespace(cell) != cell) {
      absl::StrAppend(&line, guard ? "\"'" : "\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}),
                      "\"");
    } else {
      line += cell;
    }
    line += delimiter;
  }
  if (!line.empty()) line.back() = '\n';
  return line;
}

}  // namespace noflip
