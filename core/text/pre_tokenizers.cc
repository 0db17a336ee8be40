#include "core/text/pre_tokenizers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/status.h"
#include "core/text/regex.h"
#include "core/text/unicode.h"

namespace noflip {
namespace {

// GPT-2's pattern, with White_Space for \s, which in PCRE2 also takes U+180E.
constexpr std::string_view kByteLevelWord =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+)"
    R"(|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+)";

// A visible byte stands for itself; the others take the characters from U+0100 on, in order.
constexpr std::array<char32_t, 256> kByteLetters = [] {
  std::array<char32_t, 256> letters{};
  char32_t spare = 0x100;
  for (char32_t byte = 0; byte < letters.size(); ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    letters[byte] = visible ? byte : spare++;
  }
  return letters;
}();
static_assert(kByteLetters[' '] == kByteLevelSpace);

bool Split(TextView text, bool at_punctuation, WordSink sink) {
  size_t begin = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool alone = at_punctuation && IsPunctuation(text.chars[at]);
    if (!alone && !IsWhitespace(text.chars[at])) continue;
    if (begin < at && !sink(text.Slice(begin, at))) return false;
    if (alone && !sink(text.Slice(at, at + 1))) return false;
    begin = at + 1;
  }
  return begin == text.size() || sink(text.Slice(begin, text.size()));
}

Text Prefixed(char32_t prefix, TextView text) {
  Text result;
  result.chars.reserve(text.size() + 1);
  result.origins.reserve(text.size() + 1);
  result.Append(prefix, text.origins.front());
  result.Append(text);
  return result;
}

void SpellBytes(TextView word, Text& spelled) {
  spelled.chars.clear();
  spelled.origins.clear();
  for (size_t at = 0; at < word.size(); ++at) {
    if (word.chars[at] < 0x80) {
      spelled.Append(kByteLetters[word.chars[at]], word.origins[at]);
      continue;
    }
    for (const unsigned char byte : EncodeUtf8(word.chars.substr(at, 1))) {
      spelled.Append(kByteLetters[byte], word.origins[at]);
    }
  }
}

}  // namespace

bool SplitAtWhitespace(TextView text, WordSink sink) {
  return Split(text, /*at_punctuation=*/false, sink);
}

bool SplitAsBert(TextView text, WordSink sink) {
  return Split(text, /*at_punctuation=*/true, sink);
}

absl::StatusOr<PreTokenizer> ByteLevel(bool add_prefix_space, bool split) {
  ASSIGN_OR_RETURN(const Regex words, Regex::Compile(kByteLevelWord));
  return [=](TextView text, WordSink sink) {
    Text prefixed;
    if (add_prefix_space && text.chars.front() != ' ') {
      prefixed = Prefixed(' ', text);
      text = prefixed.view();
    }
    Text spelled;
    const auto spell = [&](size_t begin, size_t end) {
      SpellBytes(text.Slice(begin, end), spelled);
      return sink(spelled.view());
    };
    return split ? words.ForEachMatch(text.chars, spell) : spell(0, text.size());
  };
}

PreTokenizer Metaspace(char32_t mark, Prepend prepend, bool split) {
  return [=](TextView text, WordSink sink) {
    const bool wants_mark = prepend == Prepend::kAlways ||
                            (prepend == Prepend::kFirst && text.origins.front().begin == 0);
    const bool has_mark = text.chars.front() == ' ' || text.chars.front() == mark;
    Text marked = wants_mark && !has_mark ? Prefixed(mark, text) : Text::CopyOf(text);
    std::ranges::replace(marked.chars, U' ', mark);
    const size_t size = marked.chars.size();
    for (size_t begin = 0, end = 0; begin < size; begin = end) {
      end = split ? std::min(marked.chars.find(mark, begin + 1), size) : size;
      if (!sink(marked.view().Slice(begin, end))) return false;
    }
    return true;
  };
}

PreTokenizer Chain(PreTokenizer first, PreTokenizer second) {
  return [first = std::move(first), second = std::move(second)](TextView text, WordSink sink) {
    return first(text, [&](TextView word) { return second(word, sink); });
  };
}

}  // namespace noflip
