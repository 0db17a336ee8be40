#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/text/regex.h"
#include "core/text/text.h"

namespace noflip {

// Rewrites a text before it is split into words. Thread-safe.
using Normalizer = std::function<void(Text&)>;

// The most bytes that Replace or Precompiled may put in the place of one match. The limit keeps a
// tokenizer file from making texts huge.
inline constexpr size_t kMaxReplacementBytes = 64;

// Drops control characters, and turns all white space into spaces.
void CleanText(Text& text);

// Puts a space on each side of an ideograph.
void SpaceIdeographs(Text& text);

// Decomposes, and drops the nonspacing marks.
void StripAccents(Text& text);

void Lowercase(Text& text);

// Unicode's NFD, NFKD, NFC or NFKC.
Normalizer NormalForm(bool compatibility, bool composed);

// Drops white space from the ends.
Normalizer Strip(bool left, bool right);

Normalizer Replace(Regex pattern, std::u32string content);

// Builds SentencePiece's normalizer from the binary form of its table of replacements.
absl::StatusOr<Normalizer> Precompiled(std::string_view table);

}  // namespace noflip
