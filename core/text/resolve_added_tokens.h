#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "absl/status/statusor.h"
#include "core/text/tokenizer_settings.h"

namespace noflip {

// The added tokens that transformers ends up with, as tokenizer.json lists them.
//
// `tokenizer` is the folder's tokenizer.json. `roles` maps each of kTokenRoles that has a token to
// that token, with the class's defaults filled in. A generic class starts from the added tokens of
// `tokenizer`, and the others start from none. A special token that is only named, and for which
// the `table_rows` of the embedding table have no room, is left out: no text with it has an answer
// in transformers.
absl::StatusOr<nlohmann::json> ResolveAddedTokens(const nlohmann::json& tokenizer,
                                                  const TokenizerSettings& settings,
                                                  const nlohmann::json& roles, bool generic_class,
                                                  int table_rows);

// The text of a token that is given as a string or as an object. Empty for anything else.
std::string ContentOf(const nlohmann::json& token);

}  // namespace noflip
