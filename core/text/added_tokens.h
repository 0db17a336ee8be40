#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/text/pre_tokenizers.h"
#include "core/text/text.h"
#include "core/text/trie.h"

namespace noflip {

struct AddedToken {
  int32_t id = 0;
  bool left_strip = false;   // The token absorbs the white space before it.
  bool right_strip = false;  // The token absorbs the white space after it.
  bool single_word = false;  // The token does not match inside a word.
  bool as_text = false;      // Is split like other text, but hides the tokens that overlap it.
};

// Tokens such as "[SEP]", which are found in a text before it is split into words.
class AddedTokens {
 public:
  void Add(std::u32string_view content, AddedToken token);

  // Passes the tokens in `text` to `token_sink`, and the text between them to `rest_sink`, in order
  // and never empty. The leftmost and then longest match wins. Returns false as soon as a callback
  // does.
  bool Split(TextView text, absl::FunctionRef<bool(int32_t id, TextView place)> token_sink,
             WordSink rest_sink) const;

 private:
  Trie index_;  // Maps a token's text to its position in tokens_.
  std::vector<AddedToken> tokens_;
  // The low bytes of the tokens' first letters. This filter saves a look-up at most positions.
  std::bitset<256> first_letters_;
};

}  // namespace noflip
