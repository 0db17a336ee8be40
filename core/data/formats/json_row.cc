// A row in JSON, with the shapes that doccano, spaCy and Prodigy give it.

#include "core/data/formats/json_row.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/data/label_cells.h"
#include "core/data/parts_format.h"
#include "core/data/row_reasons.h"
#include "core/data/table_rows.h"

namespace noflip {

bool IsListOfExamples(const JsonMember& member) {
  return (member.key == "examples" || member.key == "patterns") && IsJsonArray(member.value);
}

// A label may come as ["a"], {"choices": ["a"]} or, from spaCy, {"cats": {"a": 1, "b": 0}}.
// A list of lists or objects holds entities.
absl::StatusOr<std::string> JsonRowReader::Cell(std::string_view value, int line) {
  if (IsJsonScalar(value)) return json_.Scalar(value);
  ASSIGN_OR_RETURN(const JsonMembers members, json_.Members(value));
  for (const char* key : {"choices", "cats"}) {
    if (!IsJsonScalar(ValueOf(members, key))) return Cell(ValueOf(members, key), line);
  }
  if (FormatOf(value).parts() != nullptr) return std::string(value);
  if (IsJsonArray(value) && !members.empty() && !IsJsonScalar(members[0].value))
    return EntityFormat().Around(value);
  std::vector<std::string> labels;
  for (const JsonMember& member : members) {
    double score = member.value == "true";
    const bool scored = score == 1 || member.value == "false" || member.value == "null" ||
                        absl::SimpleAtod(member.value, &score);
    if (IsJsonArray(value) && IsJsonScalar(member.value)) {
      ASSIGN_OR_RETURN(labels.emplace_back(), json_.Scalar(member.value));
    } else if (IsJsonArray(value) || !scored || (score != 0 && score != 1)) {
      return ErrorAtLine(line, Quoted(value), " is no label; a label is a string, a number, a ",
                         "list, or categories that are each 0 or 1");
    } else if (score == 1) {
      labels.push_back(member.key);
    }
  }
  if (labels.empty() && IsJsonObject(value) && members.size() == 1 && members[0].value != "null") {
    return ErrorAtLine(line, Quoted(value), " says only what the text is not; add a category for ",
                       "the other texts, and set it to 1");
  }
  const bool says_none = IsJsonArray(value) || std::ranges::any_of(members, [](const auto& member) {
                           return member.value != "null";
                         });
  if (labels.empty() && says_none) return "[]";
  return AnswerOfLabels(labels);
}

absl::Status JsonRowReader::TakeKeys(int line, const JsonMembers& members) {
  const RowFormat& format = rows_.format();
  keys_.clear();
  std::set<std::string_view> seen;
  for (const JsonMember& member : members) {
    keys_.push_back(member.key);
    if (seen.insert(member.key).second) continue;
    return ErrorAtLine(line, "the key ", Quoted(member.key),
                       " comes twice; give each row its own braces");
  }
  absl::StatusOr<Columns> columns = FindColumns(keys_, format);
  std::vector<std::string> names = keys_;
  if (columns.ok()) {
    columns_found_ = absl::OkStatus();
  } else {
    if (!columns_found_) columns_found_ = AtLine(line, columns.status());
    // Spark and Label Studio leave out a key whose value is null, so a named one may be missing.
    for (const auto& [name, is_named] :
         {std::pair(format.text_column, &NamesText), std::pair(format.label_column, &NamesLabel)}) {
      const auto is_it = [&](const std::string& key) { return is_named(key, format); };
      if (!name.empty() && !ColumnPosition(name) && std::ranges::none_of(keys_, is_it)) {
        names.push_back(name);
      }
    }
    columns = FindColumns(names, format);
    if (!columns.ok()) return AtLine(line, columns.status());
  }
  rows_.SetColumns(*columns, std::move(names));
  text_ = columns->text;
  return absl::OkStatus();
}

absl::Status JsonRowReader::AddObject(int line, const JsonMembers& members) {
  if (!std::ranges::equal(members, keys_, {}, &JsonMember::key) || members.empty()) {
    RETURN_IF_ERROR(TakeKeys(line, members));
  }
  const auto add = [&](int at, std::string_view text) {
    if (!IsJsonScalar(text)) {
      return WithReason(
          ErrorAtLine(at, Quoted(keys_[text_]), " holds ", Quoted(text), " and not one text"),
          reasons::kNotOneText);
    }
    return rows_.Add(at, [&](size_t column) -> absl::StatusOr<std::string> {
      if (column >= members.size()) return "";
      return Cell(column == text_ ? text : members[column].value, at);
    });
  };
  if (text_ >= members.size()) return add(line, "null");
  if (!IsListOfExamples(members[text_])) return add(line, members[text_].value);
  ASSIGN_OR_RETURN(const JsonMembers examples, json_.Members(members[text_].value));
  for (const JsonMember& example : examples) {
    ASSIGN_OR_RETURN(const JsonMembers fields, json_.Members(example.value));
    const std::string_view text = ValueOf(fields, "text");
    RETURN_IF_ERROR(add(json_.LineOf(example.value), text.empty() ? example.value : text));
  }
  return absl::OkStatus();
}

// Prodigy may give the accepted choice as an option's number. This replaces it with the name.
absl::Status JsonRowReader::NameAcceptedOption(JsonMembers& row) {
  ASSIGN_OR_RETURN(const JsonMembers accepted, json_.Members(ValueOf(row, "accept")));
  if (accepted.size() != 1 || !absl::ascii_isdigit(accepted[0].value[0])) return absl::OkStatus();
  ASSIGN_OR_RETURN(const JsonMembers options, json_.Members(ValueOf(row, "options")));
  for (const JsonMember& option : options) {
    ASSIGN_OR_RETURN(const JsonMembers fields, json_.Members(option.value));
    const std::string_view name = ValueOf(fields, "text");
    if (ValueOf(fields, "id") != accepted[0].value || name.empty()) continue;
    std::ranges::find(row, "accept", &JsonMember::key)->value = name;
    break;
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
    TableRecord record{.line = line};
    for (const JsonMember& member : members) {
      ASSIGN_OR_RETURN(record.cells.emplace_back(), Cell(member.value, line));
    }
    record.Trim();
    if (!record.cells.empty()) arrays_.push_back(std::move(record));
    return absl::OkStatus();
  }
  if (IsLabelStudioTask(members))
    return tasks_.Add(line, members, [&](const JsonMembers& one) { return AddObject(line, one); });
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
  RETURN_IF_ERROR(NameAcceptedOption(members));
  return AddObject(line, members);
}

absl::Status JsonRowReader::Finish() {
  RETURN_IF_ERROR(columns_found_.value_or(absl::OkStatus()));
  RETURN_IF_ERROR(tasks_.Finish());
  if (arrays_.empty()) return absl::OkStatus();
  if (columns_found_) {
    return ErrorAtLine(arrays_.front().line, "an array among rows that are objects; give all ",
                       "rows one shape");
  }
  ASSIGN_OR_RETURN(const TableLayout layout, FindLayout(arrays_, rows_.format()));
  return AddTable(arrays_, layout, rows_);
}

}  // namespace noflip
