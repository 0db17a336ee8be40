#pragma once

#include <string>
#include <string_view>

namespace noflip {

bool IsValidUtf8(std::string_view text);

// Makes `text` safe for a terminal or a log line: control characters, direction overrides and
// invalid UTF-8 become backslash escapes.
std::string Printable(std::string_view text);

// Quotes a user's text for a message: cut to 80 characters, made printable, and in double quotes.
std::string Quoted(std::string_view text);

// Quotes `text` as one word of a command line that a person will paste into bash or zsh.
std::string ShellQuote(std::string_view text);

// Returns a count with its noun, such as "1 row" or "2 rows".
std::string Counted(size_t count, std::string_view noun);

}  // namespace noflip
