#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"

namespace noflip {

// What a tokenizer needs to know about the model that it comes with.
struct TokenizerContext {
  std::string tokenizer_class;    // The class to use if tokenizer_config.json names none.
  int vocabulary = 0;             // The rows of the embedding table.
  int max_tokens = 0;             // The most ids that the model has positions for.
  std::optional<int> max_length;  // If it is set, it replaces model_max_length.
  // A base model has no earlier answers to reproduce. So if its tokenizer's class is not supported,
  // its tokenizer.json is used as it is, and the folder is not refused.
  bool is_base = false;
};

// transformers' AutoTokenizer builds a tokenizer from a class, that class's defaults and up to four
// files, which may disagree. This works out the same tokenizer from a folder's files, and writes it
// as a tokenizer.json and a tokenizer_config.json that leave nothing to a default, so that
// Tokenizer::Load and transformers read them alike. Resolving those two again gives the same bytes.
//
// A setting that cannot be followed is refused by name, as INVALID_ARGUMENT.
absl::StatusOr<Files> ResolveTokenizerFiles(const Files& files, const TokenizerContext& context);

}  // namespace noflip
