#include "core/text/subwords.h"

namespace noflip {

SubwordModel WordPiece(Trie vocabulary, std::u32string_view prefix, int32_t unknown_id,
                       size_t max_word_length) {
  const Trie::Node continuation = vocabulary.Walk(Trie::kRoot, prefix);
  return [=, vocabulary = std::move(vocabulary)](std::u32string_view word,
                                                 std::vector<Piece>& pieces) {
    size_t at = 0;
    while (at < word.size() && word.size() <= max_word_length) {
      const Trie::Match match =
          vocabulary.LongestMatch(at == 0 ? Trie::kRoot : continuation, word.substr(at));
      if (match.length == 0) break;
      pieces.push_back({match.value, at, at + match.length});
      at += match.length;
    }
    if (at < word.size()) pieces.assign({{unknown_id, 0, word.size()}});
  };
}

}  // namespace noflip
