#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/text/trie.h"

namespace noflip {

// A token, and the range of characters that it covers in its word, which is never empty.
struct Piece {
  int32_t id;
  size_t begin;
  size_t end;
};

// Splits a word into tokens, and appends them to `pieces`, which must be empty. Thread-safe. For a
// given vocabulary, the time is at most n log n in the word's length.
using SubwordModel = std::function<void(std::u32string_view word, std::vector<Piece>& pieces)>;

// In all three models below, `vocabulary` maps a token to its id.

// BERT's tokenizer turns any longer word into the unknown token.
inline constexpr int kBertMaxWordLength = 100;

// Takes the longest token at each step, marked with `prefix` after the first. A word that is too
// long, or that cannot be spelled, is one unknown token.
SubwordModel WordPiece(Trie vocabulary, std::u32string_view prefix, int32_t unknown_id,
                       size_t max_word_length);

struct BpeOptions {
  std::optional<int32_t> unknown_id;  // Without one, unknown characters are dropped.
  bool fuse_unknown = false;          // A run of unknown characters is one token.
  bool ignore_merges = false;         // A word that is itself a token is taken whole.
};

// Joins neighbouring tokens as `merges` says, earlier merges first.
absl::StatusOr<SubwordModel> Bpe(
    Trie vocabulary, const std::vector<std::pair<std::string_view, std::string_view>>& merges,
    BpeOptions options);

// Takes the segmentation with the highest sum of scores. `scores` has one entry for each id.
SubwordModel Unigram(Trie vocabulary, std::vector<double> scores, int32_t unknown_id);

}  // namespace noflip
