#include "core/data/row_file.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/data/csv.h"
#include "core/data/decode.h"
#include "core/data/json_rows.h"
#include "core/data/label_spelling.h"
#include "core/data/table_rows.h"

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
  v1::Rows result;
  for (RawRow& row : rows) {
    v1::Row& added = *result.add_rows();
    added.set_id(std::move(row.id));
    added.set_text(std::move(row.text));
    if (format.labels != RowFormat::Labels::kIgnored) added.set_label(std::move(row.label));
  }
  return result;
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
  using Cells = std::array<std::string_view, 3>;
  const std::optional<char> delimiter = DelimiterByName(path);
  std::string content = delimiter ? JoinRecord(Cells{"id", "text", "label"}, *delimiter) : "";
  for (const v1::Row& row : rows.rows()) {
    content += delimiter ? JoinRecord(Cells{row.id(), row.text(), row.label()}, *delimiter)
                         : JsonLine(row.id(), row.text(), row.label());
  }
  // Without the mark, Excel reads UTF-8 as Windows-1252.
  if (delimiter && !std::ranges::all_of(content, absl::ascii_isascii)) content.insert(0, "\ufeff");
  return content;
}

}  // namespace noflip
