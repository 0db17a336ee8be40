#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/data/row_format.h"

// All text here is valid UTF-8.
namespace noflip {

// Without the spaces at its ends, the invisible and no-break ones included.
std::string_view TrimSpaces(std::string_view text);

// Trimmed, and with a whole number spelled as one: "3.0" becomes "3".
std::string CleanLabel(std::string_view label);

// Equal for names that differ only in case, spaces, Unicode form or how a whole number is spelled.
std::string SpellingKey(std::string_view name);

// Gives clean labels with one key their commonest spelling, with a warning.
void UnifyLabels(std::span<FileRow> rows, Warnings& warnings);

}  // namespace noflip
