#pragma once

#include <span>
#include <string>
#include <vector>

namespace noflip {

// Returns texts for comparing two tokenizers that share a vocabulary. The texts get different ids
// if the tokenizers normalize or split differently, or match one of `added_tokens` differently.
std::vector<std::string> SampleTexts(std::span<const std::string> added_tokens);

}  // namespace noflip
