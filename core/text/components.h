#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/text/json_node.h"
#include "core/text/tokenizer_parts.h"
#include "core/text/vocabulary.h"

// Readers for the components of tokenizer.json. Each refuses an unsupported one by name, and lets a
// JsonNode::Mismatch pass.

namespace noflip {

absl::StatusOr<std::vector<Normalizer>> ReadNormalizers(const JsonNode& node);

// A BertNormalizer, from a file that has these names for its two switches that vary in name.
std::vector<Normalizer> ReadBertNormalizers(const JsonNode& node, std::string_view lowercase_field,
                                            std::string_view ideograph_field);

absl::StatusOr<PreTokenizer> ReadPreTokenizer(const JsonNode& node);

// Adds the model's tokens and merges to `vocabulary`.
absl::StatusOr<SubwordModel> ReadSubwordModel(const JsonNode& node, Vocabulary& vocabulary);

absl::StatusOr<Frame> ReadPostProcessor(const JsonNode& node);

}  // namespace noflip
