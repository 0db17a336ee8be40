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
  bool left_strip = false;   // Takes in the white space before it.
  bool right_strip = false;  // Takes in the white space after it.
  bool single_word = false;  // Does not count inside a word.
  bool as_text = false;      // Is split like other text, but hides the tokens that overlap it.
};

// Tokens such as "[SEP]", which are found in a text before it is split into words.
class AddedTokens {
 public:
  void Add(std::u32string_view content, AddedToken token);

  // Passes on, in order, the leftmost and then longest tokens in `text`, and the stretches between
  // them. None is empty. Returns false as soon as a callback does.
  bool Split(TextView text, absl::FunctionRef<bool(int32_t id, TextView place)> token_sink,
             WordSink rest_sink) const;

 private:
  Trie index_;  // Into tokens_.
  std::vector<AddedToken> tokens_;
  std::bitset<256> first_letters_;  // By their low byte: spares most positions a look-up.
};

}  // namespace noflip
