#include "core/text/vocabulary.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/hash.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip {

void Vocabulary::Add(std::string_view token, int32_t id) { tokens_.emplace_back(id, token); }

absl::StatusOr<int32_t> Vocabulary::IdOf(std::string_view token) const {
  for (auto entry = tokens_.rbegin(); entry != tokens_.rend(); ++entry) {
    if (entry->second == token) return entry->first;
  }
  return Refuse("the token ", Quoted(token), " is not in the vocabulary");
}

Trie Vocabulary::BuildTrie() const {
  Trie trie;
  for (const auto& [id, token] : tokens_) trie.Insert(DecodeUtf8(token), id);
  return trie;
}

void Vocabulary::AddRule(std::string_view name, std::string_view value) {
  absl::StrAppend(&rules_, name, " ", value.size(), " ", value);
}

void Vocabulary::RegisterAddedToken(std::string_view content, AddedToken token, bool normalized,
                                    TokenizerParts& parts) {
  Add(content, token.id);
  parts.added_tokens.emplace_back(content);
  Text text = Text::FromUtf8(content);
  if (normalized) parts.Normalize(text);
  (normalized ? parts.normalized_tokens : parts.raw_tokens).Add(text.chars, token);
}

void Vocabulary::Summarize(TokenizerParts& parts) {
  std::ranges::stable_sort(tokens_);
  tokens_.erase(std::unique(tokens_.begin(), tokens_.end()), tokens_.end());
  std::string listing;
  for (const auto& [id, token] : tokens_) {
    absl::StrAppend(&listing, id, " ", token.size(), " ", token);
    parts.max_id = id;
  }
  for (const auto& [left, right] : merges_) {
    absl::StrAppend(&listing, "+", left.size(), " ", right.size(), " ", left, right);
  }
  parts.vocabulary_digest = Sha256Hex(listing);
  parts.rules_digest = Sha256Hex(rules_);
  parts.unknown_id = unknown_id_;
  for (const int32_t id : parts.post_processor.before) parts.max_id = std::max(parts.max_id, id);
  for (const int32_t id : parts.post_processor.after) parts.max_id = std::max(parts.max_id, id);
  for (const auto& item : parts.post_processor.pair) parts.max_id = std::max(parts.max_id, item.id);
}

}  // namespace noflip
