#include "core/text/added_tokens.h"

#include <algorithm>

#include "core/text/unicode.h"

namespace noflip {

void AddedTokens::Add(std::u32string_view content, AddedToken token) {
  if (content.empty()) return;
  index_.Insert(content, static_cast<int32_t>(tokens_.size()));
  tokens_.push_back(token);
  first_letters_.set(content.front() & 0xFF);
}

bool AddedTokens::Split(TextView text, absl::FunctionRef<bool(int32_t, TextView)> token_sink,
                        WordSink rest_sink) const {
  const std::u32string_view chars = text.chars;
  size_t done = 0;
  for (size_t at = 0; at < chars.size();) {
    const Trie::Match match = first_letters_[chars[at] & 0xFF]
                                  ? index_.LongestMatch(Trie::kRoot, chars.substr(at))
                                  : Trie::Match{};
    size_t begin = at;
    size_t end = at + match.length;
    at = std::max(at + 1, end);
    if (match.length == 0) continue;

    const AddedToken& token = tokens_[match.value];
    if (token.as_text) continue;
    if (token.single_word && ((begin > 0 && IsWordCharacter(chars[begin - 1])) ||
                              (end < chars.size() && IsWordCharacter(chars[end])))) {
      continue;
    }
    while (token.left_strip && begin > done && IsWhitespace(chars[begin - 1])) --begin;
    while (token.right_strip && end < chars.size() && IsWhitespace(chars[end])) ++end;
    if (done < begin && !rest_sink(text.Slice(done, begin))) return false;
    if (!token_sink(token.id, text.Slice(begin, end))) return false;
    at = done = end;
  }
  return done == chars.size() || rest_sink(text.Slice(done, chars.size()));
}

}  // namespace noflip
