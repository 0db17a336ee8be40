#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace noflip {

// The part of a text from `begin` up to `end`, counted in code points.
struct Span {
  int32_t begin = 0;
  int32_t end = 0;

  friend bool operator==(const Span&, const Span&) = default;
};

// Only WordPiece says which tokens go on with a word. With other models, each token starts one.
enum class TokenRole : uint8_t { kSpecial, kStartsWord, kContinuesWord };

// A tokenized text, which is the input of a model.
struct Encoding {
  std::vector<int32_t> ids;
  // The position of each token in the text, as Hugging Face's Python library gives it. Only
  // EncodeWithOffsets sets this. The special tokens around the text have {0, 0}.
  std::vector<Span> offsets;
  bool truncated = false;        // Tokens were dropped from one end of the text.
  std::string text;              // Set only where the text itself is needed after tokenising.
  std::vector<TokenRole> roles;  // Set along with `offsets`.
  // The token type of each id. Only a pair can have any but 0, and for others this is empty.
  std::vector<int32_t> types;
};

}  // namespace noflip
