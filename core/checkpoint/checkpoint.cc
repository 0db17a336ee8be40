#include "core/checkpoint/checkpoint.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/arch/architecture.h"

namespace noflip {

Layout ModelWeights::layout() const { return LayoutOf(base().config(), std::ssize(labels())); }

LoadedCheckpoint::LoadedCheckpoint(Config config, std::shared_ptr<const Tokenizer> tokenizer,
                                   Files tokenizer_files, std::vector<std::string> labels,
                                   Weights weights)
    : config_(std::move(config)),
      tokenizer_(std::move(tokenizer)),
      tokenizer_files_(std::move(tokenizer_files)),
      labels_(std::move(labels)),
      weights_(std::move(weights)),
      max_tokens_(std::min(MaxTokens(config_), tokenizer_->max_length())) {}

CheckpointPtr LoadedCheckpoint::With(std::vector<std::string> labels, Weights weights) const {
  return std::make_shared<const LoadedCheckpoint>(config_, tokenizer_, tokenizer_files_,
                                                  std::move(labels), std::move(weights));
}

CheckpointPtr LoadedCheckpoint::WithConfig(Config config, Weights weights) const {
  return std::make_shared<const LoadedCheckpoint>(std::move(config), tokenizer_, tokenizer_files_,
                                                  labels_, std::move(weights));
}

CheckpointPtr LoadedCheckpoint::WithTokenizerOf(const LoadedCheckpoint& other) const {
  return std::make_shared<const LoadedCheckpoint>(config_, other.tokenizer_, other.tokenizer_files_,
                                                  labels_, weights_);
}

CheckpointPtr LoadedCheckpoint::EncoderFor(const Task& task, Pooling pooling) const {
  Config config = ForTask(config_, task);
  config.pooling = task.traits().label_probabilities ? pooling : Pooling::kStockHead;
  const bool same_head = config_.task == &task && config_.pooling == config.pooling;
  Weights weights = weights_;
  for (const TensorSpec& spec : layout()) {
    if (spec.by_label || (spec.in_head && !same_head)) weights.erase(spec.name);
  }
  return std::make_shared<const LoadedCheckpoint>(config, tokenizer_, tokenizer_files_,
                                                  std::vector<std::string>(), std::move(weights));
}

int64_t LoadedCheckpoint::parameters() const {
  int64_t count = 0;
  for (const auto& [name, tensor] : weights_) count += std::ssize(tensor.values());
  return count;
}

Encoding LoadedCheckpoint::Encode(std::string_view text) const {
  if (!task().traits().quotes_text) return tokenizer_->Encode(text, max_tokens_);
  Encoding encoding = tokenizer_->EncodeWithOffsets(text, max_tokens_);
  encoding.text = text;
  return encoding;
}

void LoadedCheckpoint::ReadRows(const TensorSpec& spec, int64_t first_row,
                                std::span<float> out) const {
  std::copy_n(weights_.at(spec.name).row(first_row).data(), out.size(), out.data());
}

std::vector<std::string> Distinct(const std::vector<std::string>& labels) {
  absl::flat_hash_set<std::string_view> seen;
  std::vector<std::string> distinct;
  for (const std::string& label : labels) {
    if (seen.insert(label).second) distinct.push_back(label);
  }
  return distinct;
}

}  // namespace noflip
