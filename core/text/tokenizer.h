#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"
#include "core/text/encoding.h"

namespace noflip {

struct TokenizerParts;

// Turns text into the ids that Hugging Face's tokenizers give for BERT, DistilBERT, RoBERTa and
// XLM-R checkpoints. It is immutable and thread-safe, and is shared by all that use its checkpoint.
class Tokenizer {
 public:
  // Reads a checkpoint's tokenizer.json or, without one, its vocab.txt (WordPiece). Files from
  // elsewhere go through ResolveTokenizerFiles first. An unsupported component is refused by name.
  // Keeps no reference to `files`.
  static absl::StatusOr<std::shared_ptr<const Tokenizer>> Load(const Files& files);

  explicit Tokenizer(std::unique_ptr<const TokenizerParts> parts);
  ~Tokenizer();

  // Returns at most `max_tokens` ids, counting the special tokens around the text, which are always
  // kept. It never fails: each byte of invalid UTF-8 is read as U+FFFD.
  Encoding Encode(std::string_view text, int max_tokens) const;
  Encoding EncodeWithOffsets(std::string_view text, int max_tokens) const;
  // Two texts as one input. If they are too long, the longer loses tokens first.
  Encoding EncodePair(std::string_view text, std::string_view text_pair, int max_tokens) const;

  // The largest id that Encode can give.
  int32_t max_id() const;

  // The id of text that the vocabulary cannot spell. A byte-level tokenizer has none.
  std::optional<int32_t> unknown_id() const;

  // The tokenizer's own limit on a text's ids, model_max_length. The model may have a lower one.
  int max_length() const;
  // Whether a text that is too long loses its start, and not its end.
  bool truncates_left() const;

  // The digest is equal for tokenizers with the same tokens, ids and merges.
  const std::string& vocabulary_digest() const;

  // Describes a way in which `other` tokenizes differently, apart from truncation. Returns nothing
  // if their rules agree, and so do their ids on a wide sample of texts.
  std::optional<std::string> FindDifference(const Tokenizer& other) const;

  // The fingerprint is equal for tokenizers with the same vocabulary, merges, casing and spacing,
  // however their files spell those out.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  std::unique_ptr<const TokenizerParts> parts_;
  std::string fingerprint_;
};

}  // namespace noflip
