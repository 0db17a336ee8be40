#pragma once

#include <string>
#include <string_view>

namespace noflip {

bool IsValidUtf8(std::string_view text);

// `text` made safe for a terminal or a log line: control characters, direction overrides and
// invalid UTF-8 become backslash escapes.
std::string Printable(std::string_view text);

// Printable(text) in double quotes, cut to 80 characters: how a message names a user's text.
std::string Quoted(std::string_view text);

// One word for a command line that a person will paste into bash or zsh.
std::string ShellWord(std::string_view text);

// "1 row", "2 rows".
std::string Counted(size_t count, std::string_view noun);

}  // namespace noflip
