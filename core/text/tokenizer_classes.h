#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "absl/status/status.h"

namespace noflip {

// A tokenizer class of transformers. Every class but the generic one keeps only the vocabulary of a
// tokenizer.json, and rebuilds the other components from its own settings.
struct TokenizerClass {
  std::string_view name;
  std::string_view model;     // The type of its subword model. Empty for the generic class.
  std::string_view defaults;  // A JSON object: its settings and its special tokens.

  // Replaces the components of `tokenizer`, whose added tokens are final. `settings` has a value
  // for each of the defaults, and its special tokens are strings.
  absl::Status (*rebuild)(const nlohmann::json& settings, nlohmann::json& tokenizer);

  bool is_generic() const { return model.empty(); }
};

// The class that takes tokenizer.json as it is.
inline constexpr std::string_view kGenericTokenizer = "PreTrainedTokenizerFast";

// Returns null for a class that is not supported.
const TokenizerClass* FindTokenizerClass(std::string_view name);

}  // namespace noflip
