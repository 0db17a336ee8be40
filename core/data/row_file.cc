#include "core/data/row_file.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/data/csv.h"
#include "core/data/decode.h"
#include "core/data/json_rows.h"
#include "core/data/label_spelling.h"
#include "core/data/table_rows.h"
#include "core/data/words.h"

namespace noflip {
namespace {

std::optional<char> DelimiterByName(std::string_view path) {
  if (absl::EndsWithIgnoreCase(path, ".csv")) return ',';
  if (absl::EndsWithIgnoreCase(path, ".tsv")) return '\t';
  return std::nullopt;
}

absl::Status DropRowsWithoutText(std::vector<RawRow>& rows, Warnings& warnings) {
  const auto empty = [](const RawRow& row) { return TrimSpaces(row.text).empty(); };
  std::vector<std::string> lines;
  for (const RawRow& row : rows) {
    if (empty(row)) lines.push_back(absl::StrCat(row.line));
  }
  if (lines.empty()) return absl::OkStatus();
  if (lines.size() == rows.size()) {
    return ErrorAtLine(rows.front().line,
                       "no row from here on has a text; check for a stray quote,",
                       " or name the column with --text-column");
  }
  std::erase_if(rows, empty);
  warnings.push_back(absl::StrCat("skipped ", Counted(lines.size(), "row"),
                                  " with no text, on line", lines.size() > 1 ? "s " : " ",
                                  Listed(lines)));
  return absl::OkStatus();
}

absl::Status RequireLabels(const std::vector<RawRow>& rows) {
  const auto unlabelled = [](const RawRow& row) { return row.label.empty(); };
  const auto first = std::ranges::find_if(rows, unlabelled);
  if (first == rows.end()) return absl::OkStatus();
  const auto others = std::ranges::count_if(rows, unlabelled) - 1;
  return ErrorAtLine(first->line, Quoted(first->text), " has no label",
                     others > 0 ? absl::StrCat(" (", Counted(others + 1, "such row"), ")") : "",
                     "; label or remove it");
}

std::optional<bool> YesOrNo(std::string_view cell) {
  bool yes = false;
  if (!absl::SimpleAtob(CleanLabel(cell), &yes)) return std::nullopt;
  return yes;
}

// An export from a database may have a date under that name.
void DropOtherChangedColumn(std::vector<RawRow>& rows, Warnings& warnings) {
  const auto other = std::ranges::find_if(rows, [](const RawRow& row) {
    return !TrimSpaces(row.changed).empty() && !YesOrNo(row.changed);
  });
  if (other == rows.end()) return;
  warnings.push_back(
      absl::StrCat("line ", other->line, ": ", Quoted(other->changed),
                   " is neither true nor false, so the column \"changed\" is not read"));
  for (RawRow& row : rows) row.changed.clear();
}

absl::StatusOr<v1::Rows> Parse(std::string bytes, const std::string& path, const RowFormat& format,
                               Warnings& warnings) {
  ASSIGN_OR_RETURN(std::string text, DecodeText(std::move(bytes), warnings));
  const bool named_as_table = DelimiterByName(absl::StripSuffix(path, ".gz")).has_value();
  ASSIGN_OR_RETURN(std::vector<RawRow> rows,
                   LooksLikeJson(text)
                       ? ParseJsonRows(text, format)
                       : ParseTableRows(std::move(text), format, named_as_table, warnings));
  if (format.labels != RowFormat::Labels::kIgnored) {
    RETURN_IF_ERROR(DropRowsWithoutText(rows, warnings));
    UnifyLabels(rows, warnings);
  }
  if (format.labels == RowFormat::Labels::kRequired) RETURN_IF_ERROR(RequireLabels(rows));
  if (rows.empty()) return absl::InvalidArgumentError("has no rows");
  if (format.labels != RowFormat::Labels::kIgnored) DropOtherChangedColumn(rows, warnings);
  v1::Rows result;
  for (RawRow& row : rows) {
    v1::Row& added = *result.add_rows();
    if (format.labels == RowFormat::Labels::kRequired) {
      const absl::Status tree = PlainAnswer(row.text, row.label).status();
      if (!tree.ok()) return ErrorAtLine(row.line, tree.message());
    }
    added.set_id(std::move(row.id));
    added.set_text(std::move(row.text));
    if (format.labels == RowFormat::Labels::kIgnored) continue;
    added.set_label(std::move(row.label));
    added.set_stale_label(CleanLabel(row.stale_label));
    if (const std::optional<bool> changed = YesOrNo(row.changed)) added.set_changed(*changed);
  }
  return result;
}

// The columns after the label are there only where some row has them.
std::string AsTable(const v1::Rows& rows, char delimiter) {
  const bool changed = std::ranges::any_of(rows.rows(), &v1::Row::has_changed);
  const bool stale = std::ranges::any_of(
      rows.rows(), [](const v1::Row& row) { return !row.stale_label().empty(); });
  const auto line = [&](const std::array<std::string_view, 6>& all) {
    std::vector cells(all.begin(), all.begin() + 3);
    if (changed) cells.push_back(all[3]);
    if (stale) cells.insert(cells.end(), all.begin() + 4, all.end());
    return JoinRecord(cells, delimiter);
  };
  std::string table = line({"id", "text", "label", "changed", "stale_label", "confidence"});
  for (const v1::Row& row : rows.rows()) {
    const std::string_view answer = row.changed() ? "true" : "false";
    table += line({row.id(), row.text(), row.label(), row.has_changed() ? answer : "",
                   row.stale_label(), row.has_confidence() ? absl::StrCat(row.confidence()) : ""});
  }
  return table;
}

}  // namespace

std::string RowFileName(const std::string& path) {
  return path == "-" ? "standard input" : Printable(path);
}

absl::StatusOr<v1::Rows> ReadRowFile(const std::string& path, const RowFormat& format,
                                     Warnings& warnings) {
  absl::StatusOr<std::string> bytes = CatchExceptions([&] { return ReadFileBytes(path); });
  RETURN_IF_ERROR(About(RowFileName(path), bytes.status()));
  return ParseRowFile(*std::move(bytes), path, format, warnings);
}

absl::StatusOr<v1::Rows> ParseRowFile(std::string bytes, const std::string& path,
                                      const RowFormat& format, Warnings& warnings) {
  Warnings own;
  absl::StatusOr<v1::Rows> rows =
      CatchExceptions([&] { return Parse(std::move(bytes), path, format, own); });
  RETURN_IF_ERROR(About(RowFileName(path), rows.status()));
  for (const std::string& warning : own) {
    warnings.push_back(absl::StrCat(RowFileName(path), ": ", warning));
  }
  return rows;
}

std::string FormatRowFile(const v1::Rows& rows, std::string_view path) {
  const std::optional<char> delimiter = DelimiterByName(path);
  std::string content;
  if (delimiter) {
    content = AsTable(rows, *delimiter);
  } else {
    for (const v1::Row& row : rows.rows()) content += JsonLine(row);
  }
  // Without the mark, Excel reads UTF-8 as Windows-1252.
  if (delimiter && !std::ranges::all_of(content, absl::ascii_isascii)) content.insert(0, "\ufeff");
  return content;
}

}  // namespace noflip
