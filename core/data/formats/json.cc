// Finds the rows in JSON: one a line, in an array, in an array under some key, or in columns.

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/data/formats/formats.h"
#include "core/data/formats/json_row.h"

namespace noflip {
namespace {

// Returns what follows the opening bracket of an array or an object.
std::string_view Inside(std::string_view value) {
  return absl::StripLeadingAsciiWhitespace(value.substr(1));
}

// Visits the rows in `text`, whose values are rows or arrays of rows. An array of strings is a list
// of texts if it is the only value, and otherwise one row with a text and a label.
absl::Status ForEachRow(JsonText& json, std::string_view text, JsonText::Visitor visit) {
  bool first = true;
  for (JsonText::SkipGap(text); !text.empty(); JsonText::SkipGap(text), first = false) {
    if (IsJsonArray(text) && !IsJsonScalar(Inside(text))) {
      RETURN_IF_ERROR(json.TakeMembers(text, visit));
      continue;
    }
    ASSIGN_OR_RETURN(std::string_view value, json.TakeValue(text));
    JsonText::SkipGap(text);
    const bool texts = first && text.empty() && IsJsonArray(value);
    RETURN_IF_ERROR(texts ? json.TakeMembers(value, visit) : visit("", value));
  }
  return absl::OkStatus();
}

// Whether `members` include a text and, if `labelled`, a label.
bool IsRow(const JsonMembers& members, bool labelled, const RowFormat& format) {
  const auto text = [&](const auto& m) {
    return (IsJsonScalar(m.value) || IsListOfExamples(m)) && NamesText(m.key, format);
  };
  const auto label = [&](const JsonMember& member) { return NamesLabel(member.key, format); };
  return IsLabelStudioTask(members) || IsJsonObject(ValueOf(members, "row")) ||
         (std::ranges::any_of(members, text) && (!labelled || std::ranges::any_of(members, label)));
}

// Collects the arrays of objects or arrays below `members`, each with its path as jq spells it.
absl::Status FindLists(JsonText& json, const JsonMembers& members, const std::string& path,
                       JsonMembers& lists) {
  for (const JsonMember& member : members) {
    const std::string own = absl::StrCat(path, ".", member.key);
    if (IsJsonObject(member.value)) {
      ASSIGN_OR_RETURN(const JsonMembers inner, json.Members(member.value));
      RETURN_IF_ERROR(FindLists(json, inner, own, lists));
    } else if (IsJsonArray(member.value) && !IsJsonScalar(Inside(member.value))) {
      lists.push_back({own, member.value});
    }
  }
  return absl::OkStatus();
}

// Returns the array that holds a document's rows, or "" if the document has no candidate.
absl::StatusOr<std::string_view> FindRows(JsonText& json, const JsonMembers& document,
                                          const RowFormat& format) {
  JsonMembers lists;
  RETURN_IF_ERROR(FindLists(json, document, "", lists));
  if (lists.size() < 2) return lists.empty() ? "" : lists[0].value;
  JsonMembers of_rows;
  for (const JsonMember& list : lists) {
    std::string_view rest = Inside(list.value);
    ASSIGN_OR_RETURN(const std::string_view first, json.TakeValue(rest));
    ASSIGN_OR_RETURN(const JsonMembers members, json.Members(first));
    if (IsJsonArray(first) || IsRow(members, /*labelled=*/true, format)) of_rows.push_back(list);
  }
  if (of_rows.size() == 1) return of_rows[0].value;
  std::vector<std::string> paths;
  for (const JsonMember& list : of_rows.empty() ? lists : of_rows) paths.push_back(list.key);
  return Refuse("cannot tell which of ", ListedQuoted(paths), " holds the rows; take them out, as ",
                "with: jq ", ShellQuote(paths[0]), " FILE > rows.json");
}

bool IsNumberedObject(const JsonMember& member) {
  return IsJsonObject(member.value) && std::ranges::all_of(member.key, absl::ascii_isdigit);
}

bool IsColumnOfTexts(const JsonMember& member, const RowFormat& format) {
  if (IsJsonScalar(member.value) || !NamesText(member.key, format)) return false;
  const std::string_view first = Inside(member.value);
  const bool wrapper = member.key == "data" && IsJsonObject(member.value);
  return !wrapper && IsJsonScalar(first) && !first.starts_with(']');
}

// pandas writes {"text": {"0": "a"}, ...} by default, and datasets {"text": ["a"], ...}.
absl::Status AddColumns(JsonText& json, const JsonMembers& document, JsonRowReader& reader,
                        const RowFormat& format) {
  std::vector<JsonMembers> columns;
  for (const JsonMember& column : document) {
    ASSIGN_OR_RETURN(columns.emplace_back(), json.Members(column.value));
    RETURN_IF_ERROR(CheckRowCount(columns.back().size(), format));
    if (!std::ranges::equal(columns.back(), columns[0], {}, &JsonMember::key, &JsonMember::key)) {
      return ErrorAtLine(json.LineOf(column.value), "the column ", Quoted(column.key),
                         " has other rows than ", Quoted(document[0].key),
                         "; write one object for each row");
    }
  }
  JsonMembers row = document;
  for (size_t i = 0; i < columns[0].size(); ++i) {
    for (size_t c = 0; c < row.size(); ++c) row[c].value = columns[c][i].value;
    RETURN_IF_ERROR(reader.AddObject(json.LineOf(row[0].value), row));
  }
  return reader.Finish();
}

// If `text` is a single object that wraps the rows, returns its members. Otherwise it returns none.
absl::StatusOr<JsonMembers> DocumentIn(JsonText& json, std::string_view text,
                                       const RowFormat& format) {
  if (!IsJsonObject(text)) return JsonMembers();
  ASSIGN_OR_RETURN(const std::string_view value, json.TakeValue(text));
  JsonText::SkipGap(text);
  if (!text.empty()) return JsonMembers();
  ASSIGN_OR_RETURN(JsonMembers members, json.Members(value));
  const bool plain = ValueOf(members, "text").starts_with('"') || !format.text_column.empty();
  return IsRow(members, /*labelled=*/!plain, format) ? JsonMembers() : members;
}

}  // namespace

bool IsJson(const Source& source) {
  std::string_view text = absl::StripLeadingAsciiWhitespace(source.content);
  // JSON below a comment or a Markdown fence counts as JSON, so that the error names that line.
  if (text.starts_with('#') || text.starts_with("//") || text.starts_with("```")) {
    text = absl::StripLeadingAsciiWhitespace(text.substr(std::min(text.find('\n'), text.size())));
  }
  if (IsJsonScalar(text) || Inside(text).empty()) return false;
  const std::string_view line = text.substr(0, text.find('\n'));
  const bool number_first = IsJsonArray(text) && absl::ascii_isdigit(text[1]) &&
                            absl::StripTrailingAsciiWhitespace(line).ends_with("\"]");
  return number_first || absl::StrContains(IsJsonArray(text) ? "{[\"]" : "\"'}", Inside(text)[0]);
}

absl::Status ReadJson(const Source& source, RowBuilder& rows) {
  const RowFormat& format = source.format;
  JsonText json(source.content, format);
  JsonRowReader reader(json, rows);
  std::string_view text = absl::StripLeadingAsciiWhitespace(source.content);
  ASSIGN_OR_RETURN(const JsonMembers document, DocumentIn(json, text, format));
  if (std::ranges::any_of(document, [&](const auto& m) { return IsColumnOfTexts(m, format); })) {
    return AddColumns(json, document, reader, format);
  }
  // pandas' orient="index" has each row under its number.
  if (!document.empty() && std::ranges::all_of(document, IsNumberedObject)) {
    for (const JsonMember& row : document) RETURN_IF_ERROR(reader.Add(row.value));
    return reader.Finish();
  }
  ASSIGN_OR_RETURN(const std::string_view nested, FindRows(json, document, format));
  if (!nested.empty()) text = nested;

  size_t count = 0;
  RETURN_IF_ERROR(
      ForEachRow(json, text, [&](auto, auto) { return CheckRowCount(++count, format); }));
  // pandas' orient="split" has the header apart from the rows.
  if (const std::string_view header = ValueOf(document, "columns");
      !nested.empty() && IsJsonArray(header) && IsJsonArray(Inside(nested))) {
    RETURN_IF_ERROR(reader.Add(header));
  }
  RETURN_IF_ERROR(ForEachRow(json, text, [&](auto, auto row) { return reader.Add(row); }));
  return reader.Finish();
}

}  // namespace noflip
