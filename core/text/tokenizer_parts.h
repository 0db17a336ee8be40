#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"
#include "core/text/added_tokens.h"
#include "core/text/normalizers.h"
#include "core/text/pre_tokenizers.h"
#include "core/text/subwords.h"

namespace noflip {

// What a post-processor does to a single text.
struct Frame {
  std::vector<int32_t> before;
  std::vector<int32_t> after;
  bool trim_offsets = false;       // Offsets leave out the spaces at a token's ends,
  bool keep_prefix_space = false;  // except for one space that starts the text.
};

// The steps of a tokenizer, in the order in which a text passes them.
struct TokenizerParts {
  AddedTokens raw_tokens;
  std::vector<Normalizer> normalizers;
  AddedTokens normalized_tokens;
  PreTokenizer pre_tokenizer;
  SubwordModel model;
  Frame frame;

  int32_t max_id = 0;
  std::string vocabulary_digest;  // Of the tokens, their ids and the merges.

  // No real normalizer makes a text 32 times as long. A chain of replacements can, and is cut
  // there.
  void Normalize(Text& text) const;
};

// From tokenizer.json, or else from vocab.txt and the settings beside it.
absl::StatusOr<TokenizerParts> ReadTokenizerFiles(const Files& files);

}  // namespace noflip
