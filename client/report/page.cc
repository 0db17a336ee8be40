#include "client/report/page.h"

#include <google/protobuf/wrappers.pb.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "client/cli/console.h"
#include "core/data/answer.h"
#include "report_assets.h"

namespace noflip::client {
namespace {

bool EverFlips(const v1::DevRow& row, double min_score) {
  const int points = std::min(row.answers_size(), row.scores_size());
  int right = 0;
  for (int i = 0; i < points; ++i) {
    right += row.answers(i) == row.label() && row.scores(i) >= min_score ? 1 : 0;
  }
  if (FormatOf(row.label()).parts() == nullptr) return right > 0 && right < points;
  // A label or an entity can flip in a row that is never wholly right.
  for (int i = 1; i < points; ++i) {
    if (row.answers(i) != row.answers(0) ||
        (row.scores(i) < min_score) != (row.scores(0) < min_score))
      return true;
  }
  return false;
}

std::string Json(const google::protobuf::Message& message) {
  return ToJson(message, /*indented=*/false);
}

std::string Json(const std::string& text) {
  google::protobuf::StringValue value;
  value.set_value(text);
  return Json(value);
}

template <typename Message>
std::string Json(const std::optional<Message>& message) {
  return message ? Json(*message) : "null";
}

// The values of `fields` are JSON already.
std::string JsonObject(const std::vector<std::pair<std::string, std::string>>& fields) {
  std::vector<std::string> members;
  members.reserve(fields.size());
  for (const auto& [name, value] : fields) members.push_back(absl::StrCat(Json(name), ":", value));
  return absl::StrCat("{", absl::StrJoin(members, ","), "}");
}

std::string Json(const Measurement& measurement) {
  return JsonObject({{"subject", Json(measurement.subject)},
                     {"rows", Json(measurement.rows)},
                     {"rows_name", Json(measurement.rows_name)},
                     {"job", Json(measurement.job)}});
}

template <typename Items>
std::string JsonArray(const Items& items) {
  const auto append = [](std::string* out, const auto& item) { out->append(Json(item)); };
  return absl::StrCat("[", absl::StrJoin(items, ",\n", append), "]");
}

std::vector<v1::LabelFlips> CountByLabel(
    const google::protobuf::RepeatedPtrField<v1::DevRow>& rows) {
  std::map<std::string, int> counts;
  for (const v1::DevRow& row : rows) ++counts[row.label()];
  std::vector<v1::LabelFlips> labels;
  for (const auto& [name, count] : counts) {
    v1::LabelFlips& label = labels.emplace_back();
    label.set_label(name);
    label.set_rows(count);
  }
  return labels;
}

}  // namespace

std::string ReportPage(const Report& report) {
  std::vector<v1::DevRow> flipping;
  for (const v1::DevRow& row : report.rows) {
    if (report.update && EverFlips(row, report.update->min_score())) flipping.push_back(row);
  }
  const std::string now = absl::FormatTime("%FT%TZ", absl::Now(), absl::UTCTimeZone());
  const std::string data = JsonObject({{"save_time", Json(now)},
                                       {"model", Json(report.model)},
                                       {"releases", JsonArray(report.releases)},
                                       {"pins", JsonArray(report.pins)},
                                       {"jobs", JsonArray(report.jobs)},
                                       {"measurements", JsonArray(report.measurements)},
                                       {"update", Json(report.update)},
                                       {"labels", JsonArray(CountByLabel(report.rows))},
                                       {"rows", JsonArray(flipping)},
                                       {"comparison", Json(report.comparison)},
                                       {"plane", Json(report.plane)}});
  // "<" is escaped, so that no user's text can close the script element that holds the data.
  return absl::StrReplaceAll(kReportHtml,
                             {{"/*STYLE*/", kReportStyle},
                              {"/*SCRIPT*/", kReportScript},
                              {"/*DATA*/", absl::StrReplaceAll(data, {{"<", "\\u003c"}})}});
}

}  // namespace noflip::client
