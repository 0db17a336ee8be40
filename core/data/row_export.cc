#include "core/data/row_export.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/data/answer.h"
#include "core/data/csv.h"

namespace noflip {
namespace {

using Json = nlohmann::ordered_json;

std::string AsLine(const Json& row) {
  return row.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

std::string JsonLine(const v1::Row& from) {
  Json row;
  if (!from.id().empty()) row["id"] = from.id();
  row["text"] = from.text();
  if (!from.text_pair().empty()) row["text_pair"] = from.text_pair();
  const Json parts = FormatOf(from.label()).parts() != nullptr
                         ? Json::parse(from.label(), nullptr, /*allow_exceptions=*/false)
                         : Json();
  if (parts.is_object()) {
    row.update(parts);
  } else if (!from.label().empty()) {
    row["label"] = from.label();
  }
  if (from.has_changed()) row["changed"] = from.changed();
  if (!from.stale_label().empty()) row["stale_label"] = from.stale_label();
  if (from.has_confidence()) row["confidence"] = from.confidence();
  return AsLine(row);
}

// The columns after the label are written only if some row has a value for them.
std::string AsTable(const v1::Rows& rows, char delimiter) {
  const bool changed = std::ranges::any_of(rows.rows(), &v1::Row::has_changed);
  const bool has_stale_labels = std::ranges::any_of(
      rows.rows(), [](const v1::Row& row) { return !row.stale_label().empty(); });
  const bool has_pairs =
      std::ranges::any_of(rows.rows(), [](const v1::Row& row) { return !row.text_pair().empty(); });
  const auto line = [&](const std::array<std::string_view, 6>& all, std::string_view text_pair) {
    std::vector cells(all.begin(), all.begin() + 3);
    if (has_pairs) cells.insert(cells.begin() + 2, text_pair);
    if (changed) cells.push_back(all[3]);
    if (has_stale_labels) cells.insert(cells.end(), all.begin() + 4, all.end());
    return JoinRecord(cells, delimiter);
  };
  std::string table =
      line({"id", "text", "label", "changed", "stale_label", "confidence"}, "text_pair");
  for (const v1::Row& row : rows.rows()) {
    const std::string_view answer = row.changed() ? "true" : "false";
    table += line({row.id(), row.text(), row.label(), row.has_changed() ? answer : "",
                   row.stale_label(), row.has_confidence() ? absl::StrCat(row.confidence()) : ""},
                  row.text_pair());
  }
  return table;
}

// Unset for JSON Lines.
std::optional<char> DelimiterFor(std::string_view path) {
  if (absl::EndsWithIgnoreCase(path, ".tsv")) return '\t';
  return absl::EndsWithIgnoreCase(path, ".csv") ? std::optional(',') : std::nullopt;
}

// Without a byte order mark, Excel reads UTF-8 as Windows-1252.
std::string ForSpreadsheets(std::string table) {
  if (!std::ranges::all_of(table, absl::ascii_isascii)) table.insert(0, "\ufeff");
  return table;
}

// No column is called "answer", since that holds a verdict in Prodigy's files.
Json FieldsOf(const v1::ReviewSheet::Item& item, bool has_update, bool has_pairs) {
  const auto rounded = [](double score) { return std::round(1000 * score) / 1000; };
  Json row = {{"text", item.text()}};
  if (has_pairs) row["text_pair"] = item.text_pair();
  row["label"] = "";
  row["live"] = item.live_answer();
  row["live_score"] = rounded(item.live_score());
  if (has_update) {
    row["update"] = item.answer();
    row["update_score"] = rounded(item.score());
  }
  row["requests"] = item.requests();
  row["id"] = item.id();
  return row;
}

}  // namespace

std::string FormatRowFile(const v1::Rows& rows, std::string_view path) {
  if (const std::optional<char> delimiter = DelimiterFor(path))
    return ForSpreadsheets(AsTable(rows, *delimiter));
  std::string content;
  for (const v1::Row& row : rows.rows()) content += JsonLine(row);
  return content;
}

std::string FormatReviewSheet(const v1::ReviewSheet& sheet, std::string_view path) {
  const std::optional<char> delimiter = DelimiterFor(path);
  const bool has_pairs = std::ranges::any_of(
      sheet.items(), [](const v1::ReviewSheet::Item& item) { return !item.text_pair().empty(); });
  std::string content;
  for (const v1::ReviewSheet::Item& item : sheet.items()) {
    const Json row = FieldsOf(item, !sheet.update().empty(), has_pairs);
    if (!delimiter) {
      content += AsLine(row);
      continue;
    }
    std::vector<std::string_view> names;
    std::vector<std::string> cells;
    for (const auto& field : row.get_ref<const Json::object_t&>()) {
      names.emplace_back(field.first);
      cells.push_back(field.second.is_string() ? field.second.get<std::string>()
                                               : field.second.dump());
    }
    if (content.empty()) content = JoinRecord(names, *delimiter);
    content += JoinRecord(std::vector<std::string_view>(cells.begin(), cells.end()), *delimiter);
  }
  return delimiter ? ForSpreadsheets(std::move(content)) : content;
}

}  // namespace noflip
