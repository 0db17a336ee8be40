#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/text/tokenizer_parts.h"

namespace noflip {

// A tokenizer's tokens and merges while it is read. Their strings must outlive it.
class Vocabulary {
 public:
  using Merges = std::vector<std::pair<std::string_view, std::string_view>>;

  // A token of the subword model.
  void Add(std::string_view token, int32_t id);
  absl::StatusOr<int32_t> IdOf(std::string_view token) const;
  // The tokens so far, for the subword model.
  Trie BuildTrie() const;

  Merges& merges() { return merges_; }

  // Gives `parts`, which must have its normalizers, a token that is found before words are split.
  void AddWhole(std::string_view content, AddedToken token, bool normalized, TokenizerParts& parts);

  // Sets the largest id and the digest of `parts`. Call it once, last.
  void Summarize(TokenizerParts& parts);

 private:
  std::vector<std::pair<int32_t, std::string_view>> tokens_;
  Merges merges_;
};

}  // namespace noflip
