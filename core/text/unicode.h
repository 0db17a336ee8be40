#pragma once

#include <optional>
#include <string>

// Character properties as Hugging Face's tokenizers see them. That library's tables of categories
// and normal forms are from Unicode 8 and 9, so it treats later marks and signs as ordinary
// letters.

namespace noflip {

bool IsWhitespace(char32_t letter);

// Unicode punctuation, and every ASCII sign.
bool IsPunctuation(char32_t letter);

// Control, format and private-use characters.
bool IsControl(char32_t letter);

bool IsNonspacingMark(char32_t letter);

// What \w matches in a regular expression.
bool IsWordCharacter(char32_t letter);

// The ideographs that BERT reads one at a time.
bool IsIdeograph(char32_t letter);

int CombiningClass(char32_t letter);

// The full canonical or compatibility decomposition; `letter` itself where it has none.
std::u32string Decomposition(char32_t letter, bool compatibility);

// The one character that is canonically equal to the pair, if there is one.
std::optional<char32_t> Composition(char32_t first, char32_t second);

}  // namespace noflip
