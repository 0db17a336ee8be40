#include "core/text/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace noflip {

Text Text::FromUtf8(std::string_view utf8) {
  Text text{.chars = DecodeUtf8(utf8)};
  text.origins.resize(text.chars.size());
  for (int32_t at = 0; Span& origin : text.origins) {
    origin = {at, at + 1};
    ++at;
  }
  return text;
}

Text Text::CopyOf(TextView view) {
  Text text;
  text.Append(view);
  return text;
}

void Text::Append(TextView view) {
  chars.append(view.chars);
  origins.insert(origins.end(), view.origins.begin(), view.origins.end());
}

void Text::Rewrite(std::span<const Edit> edits) {
  if (chars.empty()) return;
  Text result;
  result.chars.reserve(edits.size());
  result.origins.reserve(edits.size());
  size_t used = 0;
  for (const Edit& edit : edits) {
    const size_t source = edit.change > 0 && used > 0 ? used - 1 : used;
    result.Append(edit.letter, origins[std::min(source, origins.size() - 1)]);
    if (edit.change <= 0) used += 1 - edit.change;
  }
  *this = std::move(result);
}

void Text::RemoveIf(bool (*unwanted)(char32_t)) {
  size_t kept = 0;
  for (size_t at = 0; at < chars.size(); ++at) {
    if (unwanted(chars[at])) continue;
    chars[kept] = chars[at];
    origins[kept++] = origins[at];
  }
  chars.resize(kept);
  origins.resize(kept);
}

std::u32string DecodeUtf8(std::string_view utf8) {
  std::u32string chars(utf8.size(), U'\0');
  size_t count = 0;
  while (!utf8.empty()) {
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(utf8.data());
    utf8proc_int32_t letter = bytes[0];
    const auto length = letter < 0x80 ? 1 : utf8proc_iterate(bytes, std::ssize(utf8), &letter);
    chars[count++] = length > 0 ? static_cast<char32_t>(letter) : U'\uFFFD';
    utf8.remove_prefix(length > 0 ? length : 1);
  }
  chars.resize(count);
  return chars;
}

std::string EncodeUtf8(std::u32string_view chars) {
  std::string utf8;
  for (const char32_t letter : chars) {
    if (letter < 0x80) {
      utf8.push_back(static_cast<char>(letter));
      continue;
    }
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(letter), bytes.data());
    utf8.append(reinterpret_cast<const char*>(bytes.data()), length);
  }
  return utf8;
}

}  // namespace noflip
