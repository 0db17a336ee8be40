#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"
#include "core/text/encoding.h"

namespace noflip {

struct TokenizerParts;

// Turns text into the ids that Hugging Face's tokenizers give for BERT, DistilBERT, RoBERTa and
// XLM-R checkpoints. Immutable and thread-safe.
class Tokenizer {
 public:
  // Reads tokenizer.json or, without one, vocab.txt (WordPiece), with the settings in
  // tokenizer_config.json. Saved padding and truncation are ignored. An unsupported component is
  // refused by name. Keeps no reference to `files`.
  static absl::StatusOr<std::shared_ptr<const Tokenizer>> Load(const Files& files);

  explicit Tokenizer(std::unique_ptr<const TokenizerParts> parts);
  ~Tokenizer();

  // At most `max_tokens` ids, counting the special tokens around the text, which are always kept.
  // Never fails: each byte of invalid UTF-8 is read as U+FFFD.
  Encoding Encode(std::string_view text, int max_tokens) const;
  Encoding EncodeWithOffsets(std::string_view text, int max_tokens) const;

  // The largest id that Encode can give.
  int32_t max_id() const;

  // Equal for tokenizers with the same vocabulary, merges, casing and spacing, however saved.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  std::unique_ptr<const TokenizerParts> parts_;
  std::string fingerprint_;
};

}  // namespace noflip
