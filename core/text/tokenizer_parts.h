#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"
#include "core/text/added_tokens.h"
#include "core/text/normalizers.h"
#include "core/text/pre_tokenizers.h"
#include "core/text/subwords.h"

namespace noflip {

// The special tokens that go around a text or a pair, and how the tokens' offsets are trimmed.
struct PostProcessor {
  // One step of the template for a pair: a special token, or one of the two texts.
  struct PairItem {
    static constexpr int32_t kFirstText = -1;
    static constexpr int32_t kSecondText = -2;

    int32_t id = 0;
    int32_t type = 0;
  };

  // These two are the post-processors of BERT and of RoBERTa.
  static PostProcessor AsBert(int32_t cls, int32_t sep) {
    return {.before = {cls},
            .after = {sep},
            .pair = {{cls}, {PairItem::kFirstText}, {sep}, {PairItem::kSecondText, 1}, {sep, 1}}};
  }
  static PostProcessor AsRoberta(int32_t cls, int32_t sep) {
    return {.before = {cls},
            .after = {sep},
            .pair = {{cls}, {PairItem::kFirstText}, {sep}, {sep}, {PairItem::kSecondText}, {sep}}};
  }

  std::vector<int32_t> before;
  std::vector<int32_t> after;
  bool trim_offsets = false;       // Offsets leave out the spaces at a token's ends,
  bool keep_prefix_space = false;  // except for one space that starts the text.
  std::vector<PairItem> pair;
};

// Marks a tokenizer_config.json that ResolveTokenizerFiles wrote. model_max_length, truncation_side
// and split_special_tokens apply only in such a file. A checkpoint stored without the mark has
// always ignored them, and its answers must not change.
inline constexpr const char* kResolvedKey = "noflip_resolved";

// The steps of a tokenizer, in the order in which a text passes them.
struct TokenizerParts {
  AddedTokens raw_tokens;
  std::vector<Normalizer> normalizers;
  AddedTokens normalized_tokens;
  PreTokenizer pre_tokenizer;
  SubwordModel model;
  PostProcessor post_processor;

  int max_length = std::numeric_limits<int>::max();
  bool truncates_left = false;
  bool splits_special_tokens = false;
  bool gives_token_types = true;    // Otherwise a model reads the type 0 for both texts of a pair.
  bool marks_continuations = true;  // Its subword model has a prefix such as "##".

  int32_t max_id = 0;
  std::optional<int32_t> unknown_id;
  std::string vocabulary_digest;  // Covers the tokens, their ids and the merges.

  // These two serve to compare tokenizers. The digest covers the rules that no fixed sample of
  // texts is sure to reach: replacements, Unigram scores and the subword model's options.
  std::string rules_digest;
  std::vector<std::string> added_tokens;

  // Runs the normalizers, and cuts a text that they make absurdly long.
  void Normalize(Text& text) const;
};

// From tokenizer.json, or else from vocab.txt and the settings beside it.
absl::StatusOr<TokenizerParts> ReadTokenizerFiles(const Files& files);

}  // namespace noflip
