#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"
#include "core/text/tokenizer.h"
#include "core/weights/config.h"
#include "core/weights/tensor.h"

namespace noflip {

// A config, a tokenizer, label names and the tensors that layout.h lists for them. Immutable.
class Network {
 public:
  Network(const Config& config, std::shared_ptr<const Tokenizer> tokenizer, Files tokenizer_files,
          std::vector<std::string> labels, Weights weights);

  // A network with this one's config and tokenizer.
  std::shared_ptr<const Network> With(std::vector<std::string> labels, Weights weights) const;

  // This network with the tokenizer of `other`, which must have the same vocabulary.
  std::shared_ptr<const Network> WithTokenizerOf(const Network& other) const;

  // Its bare encoder, to be trained for `task`. A classifier keeps BERT's pooler.
  std::shared_ptr<const Network> EncoderFor(TaskKind task) const;

  const Config& config() const { return config_; }
  std::string family() const { return std::string(FamilyName(config_.family)); }
  // The most ids that it reads of a text: what both its positions and its tokenizer allow.
  int max_tokens() const { return std::min(config_.max_tokens(), tokenizer_->max_length()); }
  const Tokenizer& tokenizer() const { return *tokenizer_; }
  const Files& tokenizer_files() const { return tokenizer_files_; }

  // One for each row of the head, so a merged label comes more than once. Empty for a bare encoder.
  const std::vector<std::string>& labels() const { return labels_; }
  const Weights& weights() const { return weights_; }
  int64_t parameters() const;

 private:
  Config config_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  Files tokenizer_files_;
  std::vector<std::string> labels_;
  Weights weights_;
};

using NetworkPtr = std::shared_ptr<const Network>;

// Refuses names that a head cannot have: fewer than two, repeated, empty or not UTF-8; and for a
// parser, any but intents and slots, or no intent.
absl::Status CheckLabels(const std::vector<std::string>& labels,
                         TaskKind task = TaskKind::kClassify);

// Each where it first comes.
std::vector<std::string> Distinct(const std::vector<std::string>& labels);

}  // namespace noflip
