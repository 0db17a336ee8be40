#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/text/json_node.h"
#include "core/text/tokenizer_parts.h"
#include "core/text/vocabulary.h"

// Readers for the components of tokenizer.json. An unsupported component is an error that names it.
// A field of the wrong type throws JsonNode::Mismatch, which the caller catches.

namespace noflip {

// In these three, `settings` is tokenizer_config.json, or null. As in transformers, its settings
// for case, accents, ideographs and a leading space override `node`. Replace normalizers are also
// recorded as rules of `vocabulary`.
absl::StatusOr<std::vector<Normalizer>> ReadNormalizers(const JsonNode& node,
                                                        const JsonNode& settings,
                                                        Vocabulary& vocabulary);
std::vector<Normalizer> ReadBertNormalizers(const JsonNode& node, const JsonNode& settings);
absl::StatusOr<PreTokenizer> ReadPreTokenizer(const JsonNode& node, const JsonNode& settings);

// Adds the model's tokens and merges to `vocabulary`.
absl::StatusOr<SubwordModel> ReadSubwordModel(const JsonNode& node, Vocabulary& vocabulary);

absl::StatusOr<PostProcessor> ReadPostProcessor(const JsonNode& node);

}  // namespace noflip
