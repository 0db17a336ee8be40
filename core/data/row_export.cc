#include "core/data/row_export.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/data/csv.h"

namespace noflip {
namespace {

std::string JsonLine(const v1::Row& from) {
  using Json = nlohmann::ordered_json;
  Json row;
  if (!from.id().empty()) row["id"] = from.id();
  row["text"] = from.text();
  if (!from.label().empty()) row["label"] = from.label();
  if (from.has_changed()) row["changed"] = from.changed();
  if (!from.stale_label().empty()) row["stale_label"] = from.stale_label();
  if (from.has_confidence()) row["confidence"] = from.confidence();
  return row.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + '\n';
}

// The columns after the label are written only if some row has a value for them.
std::string AsTable(const v1::Rows& rows, char delimiter) {
  const bool changed = std::ranges::any_of(rows.rows(), &v1::Row::has_changed);
  const bool has_stale_labels = std::ranges::any_of(
      rows.rows(), [](const v1::Row& row) { return !row.stale_label().empty(); });
  const auto line = [&](const std::array<std::string_view, 6>& all) {
    std::vector cells(all.begin(), all.begin() + 3);
    if (changed) cells.push_back(all[3]);
    if (has_stale_labels) cells.insert(cells.end(), all.begin() + 4, all.end());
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

std::string FormatRowFile(const v1::Rows& rows, std::string_view path) {
  const bool tsv = absl::EndsWithIgnoreCase(path, ".tsv");
  std::string content;
  if (!tsv && !absl::EndsWithIgnoreCase(path, ".csv")) {
    for (const v1::Row& row : rows.rows()) content += JsonLine(row);
    return content;
  }
  content = AsTable(rows, tsv ? '\t' : ',');
  // Without a byte order mark, Excel reads UTF-8 as Windows-1252.
  if (!std::ranges::all_of(content, absl::ascii_isascii)) content.insert(0, "\ufeff");
  return content;
}

}  // namespace noflip
