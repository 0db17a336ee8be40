#include "client/transfer/row_summary.h"

#include <google/protobuf/struct.pb.h>

#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/console.h"
#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/data/columns.h"

namespace noflip::client {
namespace {

std::string FromColumn(std::string_view role, const std::string& column) {
  if (column.empty()) return "";
  return absl::StrCat(", ", role, " from ",
                      ColumnPosition(column) ? "column " + column : Quoted(column));
}

std::string JsonString(const std::string& text) {
  google::protobuf::Value value;
  value.set_string_value(text);
  return ToJson(value, /*indented=*/false);
}

}  // namespace

std::string DescribeSummary(const RowSummary& summary) {
  std::string line = absl::StrCat(
      "Read ", summary.file, " (", summary.format, FromColumn("text", summary.text_column),
      FromColumn("second text", summary.text_pair_column),
      FromColumn("label", summary.label_column), "): ", Counted(summary.rows, "row"));
  if (summary.labelled_rows > 0 && summary.labelled_rows < summary.rows) {
    absl::StrAppend(&line, " (", summary.labelled_rows, " labelled)");
  }
  absl::StrAppend(&line, ", ", summary.labels > 0 ? Counted(summary.labels, "label") : "no labels");
  std::vector<std::string> left_out;
  left_out.reserve(summary.left_out.size());
  for (const auto& [noun, count] : summary.left_out) left_out.push_back(Counted(count, noun));
  return left_out.empty() ? line : absl::StrCat(line, "; left out ", Listed(left_out));
}

std::string SummaryAsJson(const RowSummary& summary) {
  std::vector<std::string> left_out;
  left_out.reserve(summary.left_out.size());
  for (const auto& [noun, count] : summary.left_out) {
    left_out.push_back(absl::StrCat("\"", absl::StrReplaceAll(noun, {{" ", "_"}}), "s\": ", count));
  }
  return absl::StrFormat(
      R"({"file": %s, "format": %s, "text_column": %s, "label_column": %s, "rows": %d, )"
      R"("labelled_rows": %d, "labels": %d, "left_out": {%s}})",
      JsonString(summary.file), JsonString(summary.format), JsonString(summary.text_column),
      JsonString(summary.label_column), summary.rows, summary.labelled_rows, summary.labels,
      absl::StrJoin(left_out, ", "));
}

}  // namespace noflip::client
