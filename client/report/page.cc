#include "client/report/page.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/console.h"
#include "report_assets.h"

namespace noflip::client {
namespace {

bool EverFlips(const v1::DevRow& row, double min_score) {
  const int points = std::min(row.answers_size(), row.scores_size());
  int right = 0;
  for (int i = 0; i < points; ++i) {
    right += row.answers(i) == row.label() && row.scores(i) >= min_score ? 1 : 0;
  }
  return right > 0 && right < points;
}

std::string Json(const google::protobuf::Message& message) {
  return ToJson(message, /*indented=*/false);
}

template <typename Message>
std::string Json(const std::optional<Message>& message) {
  return message ? Json(*message) : "null";
}

}  // namespace

std::string ReportPage(const Report& report) {
  std::vector<std::string> flipping;
  std::map<std::string, int> rows_by_label;
  for (const v1::DevRow& row : report.rows) {
    ++rows_by_label[row.label()];
    if (EverFlips(row, report.update->min_score())) flipping.push_back(Json(row));
  }
  std::vector<std::string> labels;
  for (const auto& [name, count] : rows_by_label) {
    v1::LabelFlips label;
    label.set_label(name);
    label.set_rows(count);
    labels.push_back(Json(label));
  }
  const std::string data = absl::StrCat(
      R"({"model":)", Json(report.model), R"(,"update":)", Json(report.update), R"(,"comparison":)",
      Json(report.comparison), R"(,"plane":)", Json(report.plane), R"(,"labels":[)",
      absl::StrJoin(labels, ","), R"(],"rows":[)", absl::StrJoin(flipping, ",\n"), "]}");
  // "<" is escaped, so that no user's text can close the script element that holds the data.
  return absl::StrReplaceAll(kReportHtml,
                             {{"/*STYLE*/", kReportStyle},
                              {"/*SCRIPT*/", kReportScript},
                              {"/*DATA*/", absl::StrReplaceAll(data, {{"<", "\\u003c"}})}});
}

}  // namespace noflip::client
