#pragma once

#include <span>
#include <string>
#include <string_view>

namespace noflip {

// 0.0142 as "1.42%".
std::string Percent(double fraction);

// "a, b and c", or "a, b and 7 more" past `most` items.
std::string Listed(std::span<const std::string> items, size_t most = 10);

// Listed, with each item Quoted.
std::string ListedQuoted(std::span<const std::string> items, size_t most = 10);

// The longest start of UTF-8 `text` that has whole characters and at most `bytes` bytes.
std::string_view Cut(std::string_view text, size_t bytes);

}  // namespace noflip
