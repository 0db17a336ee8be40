#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "absl/status/statusor.h"
#include "core/text/tokenizer_settings.h"

namespace noflip {

// Returns the added tokens that transformers would end up with, in the form of tokenizer.json.
//
// `tokenizer` is the folder's tokenizer.json. `roles` maps each of kTokenRoles that has a token to
// that token, with the class's defaults filled in. A generic class starts from the added tokens of
// `tokenizer`, and the others start from none. A special token without an id is left out if it
// would not fit into the `table_rows` of the embedding table, since transformers itself fails on
// any text that contains it.
absl::StatusOr<nlohmann::json> ResolveAddedTokens(const nlohmann::json& tokenizer,
                                                  const TokenizerSettings& settings,
                                                  const nlohmann::json& roles, bool generic_class,
                                                  int table_rows);

// Returns the text of a token that is given as a string or an object, and otherwise "".
std::string ContentOf(const nlohmann::json& token);

}  // namespace noflip
