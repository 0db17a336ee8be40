#include "core/data/label_spelling.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/data/answer.h"

namespace noflip {
namespace {

constexpr auto kSpaces =
    std::to_array<std::string_view>({" ", "\t", "\n", "\r", "\v", "\f", "\u00a0", "\u2009",
                                     "\u200b", "\u202f", "\u3000", "\ufeff"});

struct Spelling {
  int rows = 0;
  int first_line = 0;
};

bool Outranks(const Spelling& a, const Spelling& b) {
  return a.rows != b.rows ? a.rows > b.rows : a.first_line < b.first_line;
}

// Folds case and compatibility forms, such as full-width letters, and drops zero-width spaces.
std::string Folded(std::string_view name) {
  if (std::ranges::all_of(name, absl::ascii_isascii)) return absl::AsciiStrToLower(name);
  utf8proc_uint8_t* folded = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &folded,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                     UTF8PROC_CASEFOLD));
  std::string result =
      absl::StrReplaceAll(size < 0 ? name : std::string_view(reinterpret_cast<char*>(folded), size),
                          {{"\u200b", ""}, {"\ufeff", ""}});
  std::free(folded);
  return result;
}

}  // namespace

std::string_view TrimSpaces(std::string_view text) {
  const auto trim = [&](std::string_view space) {
    return absl::ConsumePrefix(&text, space) || absl::ConsumeSuffix(&text, space);
  };
  while (std::ranges::any_of(kSpaces, trim)) {
  }
  return text;
}

std::string CleanLabel(std::string_view label) {
  label = TrimSpaces(label);
  const size_t point = label.find_first_of(".,");
  if (point == label.npos) return std::string(label);
  const std::string_view digits = absl::StripPrefix(label.substr(0, point), "-");
  if (digits.empty() || !std::ranges::all_of(digits, absl::ascii_isdigit))
    return std::string(label);
  const std::string_view rest = label.substr(point + 1);
  // "1.000" and "1,000" may mean a thousand, so exactly three zeros are left alone.
  if (!rest.empty() && rest.size() != 3 && rest.find_first_not_of('0') == rest.npos) {
    return std::string(label.substr(0, point));
  }
  double number = 0;
  const bool whole = absl::StrContainsIgnoreCase(rest, "e+") && absl::SimpleAtod(label, &number) &&
                     std::abs(number) < 1e9 && number == std::floor(number);
  return whole ? absl::StrCat(static_cast<int>(number)) : std::string(label);
}

std::string SpellingKey(std::string_view name) {
  std::string key = Folded(name);
  std::erase_if(key, absl::ascii_isspace);
  return CleanLabel(key);
}

void UnifyLabels(std::span<FileRow> rows, Warnings& warnings) {
  std::map<std::string, Spelling> spellings;
  for (const FileRow& row : rows) {
    // A tree quotes its text, so its case matters. The server respells the labels in lists.
    if (!IsPlainLabel(row.label)) continue;
    ++spellings.try_emplace(row.label, Spelling{0, row.line}).first->second.rows;
  }
  std::map<std::string, std::string> chosen;  // By key.
  for (const auto& [label, spelling] : spellings) {
    std::string& best = chosen.try_emplace(SpellingKey(label), label).first->second;
    if (Outranks(spelling, spellings.at(best))) best = label;
  }
  std::map<std::string, std::string> respelled;
  std::vector<std::string> changes;
  for (const auto& [label, spelling] : spellings) {
    const std::string key = SpellingKey(label);
    const std::string best = key.empty() ? "" : chosen.at(key);
    if (best == label) continue;
    respelled[label] = best;
    changes.push_back(
        absl::StrCat(Quoted(label), " (line ", spelling.first_line, ") as ", Quoted(best)));
  }
  if (changes.empty()) return;
  for (FileRow& row : rows) {
    if (const auto found = respelled.find(row.label); found != respelled.end()) {
      row.label = found->second;
    }
  }
  warnings.push_back(
      absl::StrCat("some labels differ only in case or spaces; read ", Listed(changes)));
}

}  // namespace noflip
