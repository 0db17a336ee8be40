#include "core/base/printable.h"

#include <utf8proc.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "core/base/text_pair.h"

namespace noflip {
namespace {

struct Character {
  std::string_view bytes;
  int32_t code;  // Negative for a byte that is not UTF-8.
};

Character TakeCharacter(std::string_view& text) {
  int32_t code = -1;
  const auto length = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &code);
  const Character character{text.substr(0, length > 0 ? length : 1), length > 0 ? code : -1};
  text.remove_prefix(character.bytes.size());
  return character;
}

// True for control characters, line separators, and the marks that change the direction of text.
bool NeedsEscape(int32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool IsValidUtf8(std::string_view text) {
  while (!text.empty()) {
    if (TakeCharacter(text).code < 0) return false;
  }
  return true;
}

std::string Printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Character character = TakeCharacter(text);
    if (!NeedsEscape(character.code)) {
      result += character.bytes;
    } else if (character.code == '\n') {
      result += "\\n";
    } else if (character.code == '\t') {
      result += "\\t";
    } else {
      for (const unsigned char byte : character.bytes) {
        absl::StrAppendFormat(&result, "\\x%02x", byte);
      }
    }
  }
  return result;
}

std::string Quoted(std::string_view text) {
  constexpr int kMaxCharacters = 80;
  if (const auto [first, second] = SplitPair(text); !second.empty()) {
    return absl::StrCat(Quoted(first), " + ", Quoted(SplitPair(second).first));
  }
  std::string_view rest = text;
  for (int i = 0; i < kMaxCharacters && !rest.empty(); ++i) TakeCharacter(rest);
  text.remove_suffix(rest.size());
  return absl::StrCat("\"", Printable(text), rest.empty() ? "" : "...", "\"");
}

std::string ShellQuote(std::string_view text) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-./:,@+").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  if (Printable(text) == text) {
    return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
  }
  return absl::StrCat("$'", Printable(absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}})),
                      "'");
}

std::string Counted(size_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace noflip
