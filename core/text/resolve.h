#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"

namespace noflip {

// What a tokenizer's files leave to the model beside them.
struct TokenizerContext {
  std::string model_type;       // It chooses the tokenizer's class where nothing names one.
  std::string tokenizer_class;  // The one in config.json, or empty.
  int vocabulary = 0;           // The rows of the embedding table.
  int max_tokens = 0;           // The most ids that the model has positions for.
  // A base has no answers to keep. So where its tokenizer's class cannot be followed, its
  // tokenizer.json stands, and the folder is not refused.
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
