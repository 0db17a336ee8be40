#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace noflip {

// What a call has to tell its caller besides its result. Each step of the call appends its own.
using Warnings = std::vector<std::string>;

// Formats 0.0142 as "1.42%".
std::string Percent(double fraction);

// Joins items as "a, b and c", or as "a, b and 7 more" if there are more than `most`.
std::string Listed(std::span<const std::string> items, size_t most = 10);

// The same as Listed, with each item passed through Quoted.
std::string ListedQuoted(std::span<const std::string> items, size_t most = 10);

// Shortens UTF-8 `text` to at most `bytes` bytes, without splitting a character.
std::string_view TruncateUtf8(std::string_view text, size_t bytes);

// Joins items as "a, b or c".
std::string Alternatives(std::span<const std::string> items);

}  // namespace noflip
