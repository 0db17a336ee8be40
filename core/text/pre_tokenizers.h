#pragma once

#include <functional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/text/text.h"

namespace noflip {

// Receives a word, which is never empty and is valid only during the call. Returns false to stop.
using WordSink = absl::FunctionRef<bool(TextView word)>;

// Splits a text that is not empty into the words that no token crosses. Returns false as soon as
// the sink does. Thread-safe.
using PreTokenizer = std::function<bool(TextView text, WordSink sink)>;

bool SplitAtWhitespace(TextView text, WordSink sink);

// Splits at white space, and makes each punctuation mark a word.
bool SplitAsBert(TextView text, WordSink sink);

// The character that stands for a space in a byte-level word.
inline constexpr char32_t kByteLevelSpace = U'\u0120';

// Splits as GPT-2 does, if `split`, and spells each word's UTF-8 with one character a byte.
absl::StatusOr<PreTokenizer> ByteLevel(bool add_prefix_space, bool split);

// Which parts of a text, between added tokens, get Metaspace's mark at their start.
enum class Prepend { kAlways, kFirst, kNever };

// Writes `mark` for each space and, if `split`, starts a word at each mark.
PreTokenizer Metaspace(char32_t mark, Prepend prepend, bool split);

// Splits each word of `first` with `second`.
PreTokenizer Chain(PreTokenizer first, PreTokenizer second);

}  // namespace noflip
