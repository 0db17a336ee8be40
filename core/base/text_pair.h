#pragma once

#include <string>
#include <string_view>
#include <utility>

// Between the API and the tokenizer, a pair of texts is one string. So whatever stores, compares or
// deduplicates texts handles pairs too. The joined form is part of the stored format.
namespace noflip {

// Returns `text` alone if `text_pair` is empty. The separator is U+FDD0, which Unicode sets aside
// for a program's own use. Where a text has that character, it becomes U+FDD1.
std::string JoinPair(std::string_view text, std::string_view text_pair);

// The second part is empty for a single text.
std::pair<std::string_view, std::string_view> SplitPair(std::string_view joined);

inline bool IsPair(std::string_view joined) { return !SplitPair(joined).second.empty(); }

// For a message of the API that has both fields.
template <typename Message>
std::string JoinedText(const Message& message) {
  return JoinPair(message.text(), message.text_pair());
}

}  // namespace noflip
