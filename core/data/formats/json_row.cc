// A row in JSON, with the shapes that doccano, spaCy, Prodigy and Label Studio give it.

#include "core/data/formats/json_row.h"

#include <algorithm>
#include <set>

#include "absl/strings/numbers.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/label_cells.h"
#include "core/data/table_rows.h"

namespace noflip {

bool IsLabelStudioTask(const JsonMembers& members) {
  return IsJsonObject(ValueOf(members, "data")) && IsJsonArray(ValueOf(members, "annotations"));
}

// A label may come as ["a"], {"choices": ["a"]} or, from spaCy, {"cats": {"a": 1, "b": 0}}.
absl::StatusOr<std::string> JsonRowReader::Cell(std::string_view value, int line) {
  if (IsJsonScalar(value)) return json_.Scalar(value);
  ASSIGN_OR_RETURN(const JsonMembers members, json_.Members(value));
  for (const char* key : {"choices", "cats"}) {
    if (!IsJsonScalar(ValueOf(members, key))) return Cell(ValueOf(members, key), line);
  }
  std::vector<std::string> labels;
  for (const JsonMember& member : members) {
    double score = member.value == "true";
    const bool scored = score == 1 || member.value == "false" || member.value == "null" ||
                        absl::SimpleAtod(member.value, &score);
    if (IsJsonArray(value) && IsJsonScalar(member.value)) {
      ASSIGN_OR_RETURN(labels.emplace_back(), json_.Scalar(member.value));
    } else if (IsJsonArray(value) || !scored || (score != 0 && score != 1)) {
      return ErrorAtLine(line, Quoted(value), " is no label; a label is a string, a number, a ",
                         "list of one, or categories that are each 0 or 1");
    } else if (score == 1) {
      labels.push_back(member.key);
    }
  }
  return OnlyLabel(labels, line);
}

absl::Status JsonRowReader::AddObject(int line, const JsonMembers& members) {
  has_objects_ = true;
  if (!std::ranges::equal(members, keys_, {}, &JsonMember::key) || members.empty()) {
    keys_.clear();
    std::set<std::string_view> seen;
    for (const JsonMember& member : members) {
      keys_.push_back(member.key);
      if (seen.insert(member.key).second) continue;
      return ErrorAtLine(line, "the key ", Quoted(member.key),
                         " comes twice; give each row its own braces");
    }
    const absl::StatusOr<Columns> columns = FindColumns(keys_, rows_.format());
    if (!columns.ok()) return ErrorAtLine(line, columns.status().message());
    rows_.SetColumns(*columns, keys_);
    text_ = columns->text;
  }
  if (!IsJsonScalar(members[text_].value)) {
    return ErrorAtLine(line, Quoted(keys_[text_]), " holds ", Quoted(members[text_].value),
                       " and not one text; give each text a row, or name another key with "
                       "--text-column");
  }
  return rows_.Add(line, [&](size_t column) { return Cell(members[column].value, line); });
}

// Gives a row for each annotation, so that the commonest label wins. Predictions are not labels.
absl::Status JsonRowReader::AddLabelStudioTask(int line, const JsonMembers& task) {
  const RowFormat& format = rows_.format();
  const std::string column = format.label_column.empty() ? "choices" : format.label_column;
  ASSIGN_OR_RETURN(JsonMembers row, json_.Members(ValueOf(task, "data")));
  std::erase_if(row, [&](const JsonMember& member) { return member.key == column; });
  if (ValueOf(row, "id").empty()) row.push_back({"id", ValueOf(task, "id")});
  row.push_back({"was_cancelled", "false"});
  row.push_back({column, "null"});
  ASSIGN_OR_RETURN(const JsonMembers annotations, json_.Members(ValueOf(task, "annotations")));
  if (annotations.empty() || format.labels == RowFormat::Labels::kIgnored) {
    return AddObject(line, row);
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
      const bool of_span = !ValueOf(value, "start").empty();
      if (ValueOf(value, "choices").empty() || of_span) continue;
      if (!format.label_column.empty() && NameKey(name) != NameKey(column)) continue;
      if (question_.empty()) question_ = name;
      if (name != question_) {
        return ErrorAtLine(line, "both ", Quoted(question_), " and ", Quoted(name),
                           " could be the label; name one with --label-column");
      }
      row.back().value = ValueOf(value, "choices");
    }
    RETURN_IF_ERROR(AddObject(line, row));
  }
  return absl::OkStatus();
}

absl::Status JsonRowReader::Add(std::string_view row) {
  const int line = json_.LineOf(row);
  if (row.starts_with('"')) {
    keys_.clear();
    rows_.SetColumns({}, {""});
    return rows_.Add(line, [&](size_t) { return json_.Scalar(row); });
  }
  if (IsJsonScalar(row)) return json_.Invalid(row);
  ASSIGN_OR_RETURN(JsonMembers members, json_.Members(row));
  if (IsJsonArray(row)) {
    Record record{.line = line};
    for (const JsonMember& member : members) {
      ASSIGN_OR_RETURN(record.cells.emplace_back(), Cell(member.value, line));
    }
    record.Trim();
    if (!record.cells.empty()) arrays_.push_back(std::move(record));
    return absl::OkStatus();
  }
  if (IsLabelStudioTask(members)) return AddLabelStudioTask(line, members);
  // Hugging Face's viewer wraps each row in "row", and Label Studio's tasks wrap it in "data".
  const auto wrapper = std::ranges::find_if(members, [](const JsonMember& member) {
    return (member.key == "row" || member.key == "data") && IsJsonObject(member.value);
  });
  if (wrapper != members.end() && std::ranges::none_of(members, [&](const JsonMember& member) {
        return IsJsonScalar(member.value) && NamesText(member.key, rows_.format());
      })) {
    ASSIGN_OR_RETURN(const JsonMembers inner, json_.Members(wrapper->value));
    members.erase(wrapper);
    std::erase_if(members, [&](const auto& outer) { return !ValueOf(inner, outer.key).empty(); });
    members.insert(members.begin(), inner.begin(), inner.end());
  }
  return AddObject(line, members);
}

absl::Status JsonRowReader::Finish() {
  if (arrays_.empty()) return absl::OkStatus();
  if (has_objects_) {
    return ErrorAtLine(arrays_.front().line, "an array among rows that are objects; give all ",
                       "rows one shape");
  }
  ASSIGN_OR_RETURN(const TableLayout layout, FindLayout(arrays_, rows_.format()));
  return AddTable(arrays_, layout, rows_);
}

}  // namespace noflip
