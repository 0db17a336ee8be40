#pragma once

#include <span>
#include <string>
#include <vector>

namespace noflip {

// Texts on which two tokenizers with one vocabulary give different ids if they normalize or split
// text differently, or if they find one of `added_tokens` in different places.
std::vector<std::string> SampleTexts(std::span<const std::string> added_tokens);

}  // namespace noflip
