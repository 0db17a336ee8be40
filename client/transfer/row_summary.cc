#include "client/transfer/row_summary.h"

#include <google/protobuf/struct.pb.h>

#include <vector>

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

}  // namespace

std::string DescribeSummary(const RowSummary& summary) {
  std::string line = absl::StrCat("Read ", summary.file, " (", summary.format,
                                  FromColumn("text", summary.text_column),
                                  FromColumn("label", summary.label_column), "): ",
                                  Counted(summary.rows, "row"));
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
  google::protobuf::Struct object;
  auto& fields = *object.mutable_fields();
  fields["file"].set_string_value(summary.file);
  fields["format"].set_string_value(summary.format);
  fields["text_column"].set_string_value(summary.text_column);
  fields["label_column"].set_string_value(summary.label_column);
  fields["rows"].set_number_value(static_cast<double>(summary.rows));
  fields["labelled_rows"].set_number_value(static_cast<double>(summary.labelled_rows));
  fields["labels"].set_number_value(static_cast<double>(summary.labels));
  auto& left_out = *fields["left_out"].mutable_struct_value()->mutable_fields();
  for (const auto& [noun, count] : summary.left_out) {
    left_out[absl::StrReplaceAll(noun, {{" ", "_"}}) + "s"].set_number_value(
        static_cast<double>(count));
  }
  return ToJson(object, /*indented=*/false);
}

}  // namespace noflip::client
