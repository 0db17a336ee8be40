#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/text/tokenizer_parts.h"

namespace noflip {

// Collects a tokenizer's tokens and merges while its files are read. Their strings must outlive it.
class Vocabulary {
 public:
  using Merges = std::vector<std::pair<std::string_view, std::string_view>>;

  // Adds a token of the subword model.
  void Add(std::string_view token, int32_t id);
  absl::StatusOr<int32_t> IdOf(std::string_view token) const;
  // Builds a trie of the tokens added so far, for the subword model.
  Trie BuildTrie() const;

  Merges& merges() { return merges_; }

  void set_unknown_id(int32_t id) { unknown_id_ = id; }
  // Adds to what TokenizerParts::rules_digest covers.
  void AddRule(std::string_view name, std::string_view value);

  // Adds a token that is matched before words are split. `parts` must already have its normalizers.
  void RegisterAddedToken(std::string_view content, AddedToken token, bool normalized,
                          TokenizerParts& parts);

  // Sets the largest id, the unknown id and the digests of `parts`. This must be the last call.
  void Summarize(TokenizerParts& parts);

 private:
  std::vector<std::pair<int32_t, std::string_view>> tokens_;
  Merges merges_;
  std::optional<int32_t> unknown_id_;
  std::string rules_;
};

}  // namespace noflip
