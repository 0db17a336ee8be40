#include "core/data/json_text.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {
namespace {

constexpr int kMaxJsonDepth = 64;  // Bounds the recursion of the readers.
constexpr size_t kLargeValueBytes = 1 << 20;

// Returns the length of the string that `text` starts with, or 0 if it does not end on its line.
size_t StringLength(std::string_view text) {
  for (size_t i = 1; i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == '"') return i + 1;
    i += text[i] == '\\';
  }
  return 0;
}

// A text that was cut to a length in UTF-16 may end in half of an emoji, such as "\ud83d".
std::string ReplaceLoneSurrogates(std::string string) {
  const auto is = [&](size_t at, std::string_view digits) {
    const std::string_view escape = std::string_view(string).substr(std::min(at, string.size()), 6);
    return escape.size() == 6 && absl::StartsWithIgnoreCase(escape, "\\ud") &&
           absl::StrContains(digits, absl::ascii_tolower(escape[3]));
  };
  for (size_t at = 0; (at = string.find('\\', at)) != string.npos; at += 2) {
    if (is(at, "89ab") && is(at + 6, "cdef")) {
      at += 6;
    } else if (is(at, "89abcdef")) {
      string.replace(at, 6, "\\ufffd");
    }
  }
  return string;
}

}  // namespace

int JsonText::LineOf(std::string_view part) {
  const char* place = part.data();
  line_ += static_cast<int>(place > counted_ ? std::count(counted_, place, '\n')
                                             : -std::count(place, counted_, '\n'));
  counted_ = place;
  return line_;
}

absl::Status JsonText::Invalid(std::string_view at) {
  return ErrorAtLine(LineOf(at), "not valid JSON at ", Quoted(at.substr(0, at.find('\n'))),
                     R"(; a row looks like {"text": "...", "label": "..."})");
}

void JsonText::SkipGap(std::string_view& rest) {
  do {
    while (!rest.empty() && (rest[0] == ',' || absl::ascii_isspace(rest[0]))) rest.remove_prefix(1);
  } while (absl::ConsumePrefix(&rest, "\ufeff"));
}

absl::StatusOr<std::string_view> JsonText::TakeValue(std::string_view& rest) {
  const auto in_word = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("+-.", c); };
  size_t size = std::ranges::find_if_not(rest, in_word) - rest.begin();
  if (size == 0 && IsJsonScalar(rest) && !rest.starts_with('"')) return Invalid(rest);
  for (int depth = 0; size == 0 || depth > 0;) {
    if (size == rest.size()) {
      return ErrorAtLine(LineOf(rest), "not valid JSON: a bracket here does not close, or the ",
                         "file is cut short");
    }
    const char c = rest[size];
    const size_t length = c == '"' ? StringLength(rest.substr(size)) : 1;
    if (length == 0) return Invalid(rest.substr(size));
    size += length;
    depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    if (depth > kMaxJsonDepth) {
      return ErrorAtLine(LineOf(rest), "brackets nest more than ", kMaxJsonDepth,
                         " deep, or do not close");
    }
  }
  const std::string_view value = rest.substr(0, size);
  rest.remove_prefix(size);
  return value;
}

absl::Status JsonText::TakeMembers(std::string_view& rest, Visitor visit) {
  const bool keyed = IsJsonObject(rest);
  const std::string_view end = keyed ? "}" : "]";
  rest.remove_prefix(1);
  for (SkipGap(rest); !absl::ConsumePrefix(&rest, end); SkipGap(rest)) {
    if (rest.empty()) return ErrorAtLine(LineOf(rest), "the file is cut short; copy it again");
    const std::string_view start = rest;
    std::string_view key;
    if (keyed) {
      ASSIGN_OR_RETURN(key, TakeValue(rest));
      rest = absl::StripLeadingAsciiWhitespace(rest);
      if (!key.starts_with('"') || !absl::ConsumePrefix(&rest, ":")) return Invalid(start);
      rest = absl::StripLeadingAsciiWhitespace(rest);
    }
    ASSIGN_OR_RETURN(const std::string_view value, TakeValue(rest));
    rest = absl::StripLeadingAsciiWhitespace(rest);
    // A missing comma is tolerated only after a bracket, which shows where the value ends.
    const bool ended = rest.empty() || rest.starts_with(',') || rest.starts_with(end);
    if (!ended && IsJsonScalar(value)) return Invalid(start);
    RETURN_IF_ERROR(visit(key, value));
  }
  return absl::OkStatus();
}

absl::StatusOr<JsonMembers> JsonText::Members(std::string_view value) {
  JsonMembers members;
  if (IsJsonScalar(value)) return members;
  // A large value is counted first, so that refusing it takes no memory.
  if (std::string_view rest = value; value.size() > kLargeValueBytes) {
    size_t count = 0;
    RETURN_IF_ERROR(TakeMembers(rest, [&](auto, auto) { return CheckRowCount(++count, format_); }));
  }
  RETURN_IF_ERROR(TakeMembers(value, [&](std::string_view key, std::string_view member) {
    absl::StatusOr<std::string> name = key.empty() ? std::string() : Scalar(key);
    if (name.ok()) members.push_back({std::move(*name), member});
    return name.status();
  }));
  if (!value.empty()) return Invalid(value);
  return members;
}

absl::StatusOr<std::string> JsonText::Scalar(std::string_view value) {
  if (value.empty() || value == "null" || value == "NaN") return "";
  if (value.starts_with('"') && !absl::StrContains(value, '\\')) {
    return std::string(value.substr(1, value.size() - 2));
  }
  const auto parsed = nlohmann::json::parse(ReplaceLoneSurrogates(std::string(value)), nullptr,
                                            /*allow_exceptions=*/false);
  if (parsed.is_discarded() || parsed.is_structured()) return Invalid(value);
  return parsed.is_string() ? parsed.get<std::string>() : parsed.dump();
}

std::string_view ValueOf(const JsonMembers& members, std::string_view key) {
  const auto found = std::ranges::find(members, key, &JsonMember::key);
  return found == members.end() ? std::string_view() : found->value;
}

}  // namespace noflip
