#pragma once

#include <nlohmann/json.hpp>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"

namespace noflip {

// The roles of special tokens, in the order in which transformers adds them to a vocabulary.
inline constexpr const char* kTokenRoles[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                              "pad_token", "cls_token", "mask_token"};

// The arguments that transformers gives a tokenizer's class.
struct TokenizerSettings {
  // The contents of tokenizer_config.json, overridden by special_tokens_map.json in the cases where
  // transformers reads that file.
  nlohmann::json values = nlohmann::json::object();
  // Special tokens with roles of the model's own, such as "url_token", by role.
  nlohmann::json own_roles = nlohmann::json::object();
  // Special tokens without a role.
  nlohmann::json extra_tokens = nlohmann::json::array();
  // added_tokens.json, where transformers reads it.
  nlohmann::json added_ids = nlohmann::json::object();
};

// Refuses a setting that has the wrong type, or that takes the tokenizer from other code or files.
absl::StatusOr<TokenizerSettings> ReadTokenizerSettings(const Files& files);

}  // namespace noflip
