#include "core/data/csv.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/data/row_format.h"

namespace noflip {
namespace {

// This looks past leading apostrophes, so that a formula that already starts with one gets another
// and survives the round trip.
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

// Consumes a quoted cell from the start of `text`. Returns false if it is malformed.
bool TakeQuoted(std::string_view& text, char delimiter, Quoting quoting, std::string& cell) {
  const char escape = quoting == Quoting::kBackslash ? '\\' : '"';
  std::string_view rest = text.substr(1);
  while (true) {
    const auto mark = std::ranges::find_if(rest, [&](char c) { return c == '"' || c == escape; });
    if (mark == rest.end()) return false;
    cell.append(rest.begin(), mark);
    rest = {mark + 1, rest.end()};
    if (*mark == escape && (rest.starts_with('"') || rest.starts_with(escape))) {
      cell += rest.front();
      rest.remove_prefix(1);
    } else if (*mark == '"') {
      break;
    } else {
      cell += *mark;
    }
  }
  SkipPadding(rest);
  while (delimiter != '\t' && absl::ConsumePrefix(&rest, "\t")) SkipPadding(rest);
  if (!rest.empty() && rest.front() != delimiter && rest.front() != '\n') return false;
  text = rest;
  return true;
}

bool TakeCell(std::string_view& text, char delimiter, Quoting quoting, std::string& cell) {
  SkipPadding(text);
  if (text.starts_with('"') && quoting != Quoting::kNone) {
    if (TakeQuoted(text, delimiter, quoting, cell)) return true;
    if (quoting != Quoting::kLoose) return false;
  }
  const auto end = std::ranges::find_if(text, [&](char c) { return c == delimiter || c == '\n'; });
  cell = absl::StripAsciiWhitespace({text.begin(), end});
  text = {end, text.end()};
  return true;
}

}  // namespace

absl::Status SplitRecords(std::string_view text, char delimiter, Quoting quoting,
                          absl::FunctionRef<bool(const TableRecord&)> take) {
  TableRecord record;
  for (int line = 1; !text.empty(); ++line) {
    record.line = line;
    record.cells.clear();
    const std::string_view start = text;
    do {
      std::string& cell = record.cells.emplace_back();
      if (!TakeCell(text, delimiter, quoting, cell)) {
        return ErrorAtLine(line,
                           "a cell starts with a quote and does not end with one; put the whole "
                           "cell in quotes, and double the quotes inside it");
      }
      line += static_cast<int>(std::ranges::count(cell, '\n'));
      if (cell.starts_with('\'') && LooksLikeFormula(cell)) cell.erase(0, 1);
      if (record.cells.size() > kMaxCells) {
        return ErrorAtLine(record.line, "more than ", kMaxCells, " cells; put one row on a line");
      }
    } while (absl::ConsumePrefix(&text, {&delimiter, 1}));
    record.source = start.substr(0, start.size() - text.size());
    absl::ConsumePrefix(&text, "\n");
    record.Trim();
    if (!record.cells.empty() && !take(record)) break;
  }
  return absl::OkStatus();
}

std::string JoinRecord(std::span<const std::string_view> cells, char delimiter) {
  std::string line;
  for (const std::string_view cell : cells) {
    const bool guard = LooksLikeFormula(cell);
    // A spreadsheet may split on a different delimiter, so cells with any usual one are quoted.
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
