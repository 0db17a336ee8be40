#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/data/row_format.h"

// Normalizes the spelling of labels. All text here must be valid UTF-8.
namespace noflip {

// Removes leading and trailing spaces, including the invisible and no-break ones.
std::string_view TrimSpaces(std::string_view text);

// Trims a label, and writes a whole number without decimals: "3.0" becomes "3".
std::string CleanLabel(std::string_view label);

// Returns a key that is equal for names that differ only in case, spaces, Unicode form or the
// spelling of a whole number.
std::string SpellingKey(std::string_view name);

// Gives all labels that share a SpellingKey their commonest spelling, and adds a warning.
void UnifyLabels(std::span<FileRow> rows, Warnings& warnings);

}  // namespace noflip
