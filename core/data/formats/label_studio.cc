#include "core/data/formats/label_studio.h"

#include <algorithm>
#include <functional>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/columns.h"
#include "core/data/row_reasons.h"

namespace noflip {
namespace {

// Older exports of Label Studio call annotations "completions".
std::string_view AnnotationsOf(const JsonMembers& task) {
  const std::string_view annotations = ValueOf(task, "annotations");
  return annotations.empty() ? ValueOf(task, "completions") : annotations;
}

}  // namespace

bool IsLabelStudioTask(const JsonMembers& members) {
  return IsJsonObject(ValueOf(members, "data")) && IsJsonArray(AnnotationsOf(members));
}

absl::Status LabelStudioTasks::Add(int line, const JsonMembers& task, AddRow add) {
  const std::string column = format_.label_column.empty() ? "choices" : format_.label_column;
  ASSIGN_OR_RETURN(JsonMembers row, json_.Members(ValueOf(task, "data")));
  std::erase_if(row, [&](const JsonMember& member) { return member.key == column; });
  if (ValueOf(row, "id").empty()) row.push_back({"id", ValueOf(task, "id")});
  row.push_back({"was_cancelled", "false"});
  row.push_back({column, "null"});
  ASSIGN_OR_RETURN(JsonMembers annotations, json_.Members(AnnotationsOf(task)));
  const auto is_truth = [&](const JsonMember& entry) {
    return ValueOf(json_.Members(entry.value).value_or(JsonMembers()), "ground_truth") == "true";
  };
  if (std::ranges::any_of(annotations, is_truth)) std::erase_if(annotations, std::not_fn(is_truth));

  if (annotations.empty() || format_.labels == RowFormat::Labels::kIgnored) {
    return add(row);
  }
  for (const JsonMember& entry : annotations) {
    ASSIGN_OR_RETURN(const JsonMembers annotation, json_.Members(entry.value));
    ASSIGN_OR_RETURN(const JsonMembers results, json_.Members(ValueOf(annotation, "result")));
    row.end()[-2].value = ValueOf(annotation, "was_cancelled");
    row.back().value = "null";
    for (const JsonMember& item : results) {
      ASSIGN_OR_RETURN(const JsonMembers result, json_.Members(item.value));
      ASSIGN_OR_RETURN(const JsonMembers value, json_.Members(ValueOf(result, "value")));
      ASSIGN_OR_RETURN(const std::string name, json_.Scalar(ValueOf(result, "from_name")));
      if (!first_answer_) first_answer_ = {line, name};
      const bool of_span = !ValueOf(value, "start").empty();
      if (ValueOf(value, "choices").empty() || of_span) continue;
      if (!format_.label_column.empty() && NameKey(name) != NameKey(column)) continue;
      if (question_.empty()) question_ = name;
      if (NameKey(name) != NameKey(question_)) {
        return WithReason(ErrorAtLine(line, "both ", Quoted(question_), " and ", Quoted(name),
                                      " could be the label"),
                          reasons::kUnclearColumn, {{"role", "label"}});
      }
      row.back().value = ValueOf(value, "choices");
    }
    RETURN_IF_ERROR(add(row));
  }
  return absl::OkStatus();
}

absl::Status LabelStudioTasks::Finish() const {
  if (first_answer_ && question_.empty()) {
    const std::string& named = format_.label_column;
    return WithReason(
        ErrorAtLine(first_answer_->first, "the annotations answer ", Quoted(first_answer_->second),
                    ", and none is a choice", named.empty() ? "" : " of " + Quoted(named)),
        reasons::kNoChoices);
  }
  return absl::OkStatus();
}

}  // namespace noflip
