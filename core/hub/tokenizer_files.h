#pragma once

#include <array>

namespace noflip {

// The files that a tokenizer is read from: either of the first two, and any of the settings.
inline constexpr std::array kVocabularyFiles = {"tokenizer.json", "vocab.txt"};
inline constexpr std::array kTokenizerSettingFiles = {
    "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"};

}  // namespace noflip
