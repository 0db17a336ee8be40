#include "core/weights/network.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/data/tree.h"
#include "core/weights/layout.h"

namespace noflip {

Network::Network(const Config& config, std::shared_ptr<const Tokenizer> tokenizer,
                 Files tokenizer_files, std::vector<std::string> labels, Weights weights)
    : config_(config),
      tokenizer_(std::move(tokenizer)),
      tokenizer_files_(std::move(tokenizer_files)),
      labels_(std::move(labels)),
      weights_(std::move(weights)) {}

NetworkPtr Network::With(std::vector<std::string> labels, Weights weights) const {
  return std::make_shared<const Network>(config_, tokenizer_, tokenizer_files_, std::move(labels),
                                         std::move(weights));
}

NetworkPtr Network::WithTokenizerOf(const Network& other) const {
  return std::make_shared<const Network>(config_, other.tokenizer_, other.tokenizer_files_, labels_,
                                         weights_);
}

NetworkPtr Network::EncoderFor(TaskKind task) const {
  const bool keeps_pooler = task == TaskKind::kClassify && config_.task == task;
  Weights weights = weights_;
  for (const TensorSpec& spec : Layout(config_, std::ssize(labels_))) {
    if (spec.by_label || (spec.in_head && !keeps_pooler)) weights.erase(spec.name);
  }
  return std::make_shared<const Network>(ForTask(config_, task), tokenizer_, tokenizer_files_,
                                         std::vector<std::string>(), std::move(weights));
}

int64_t Network::parameters() const {
  int64_t count = 0;
  for (const auto& [name, tensor] : weights_) count += std::ssize(tensor.values());
  return count;
}

absl::Status CheckLabels(const std::vector<std::string>& labels, TaskKind task) {
  const bool parses = task == TaskKind::kParse;
  if (labels.size() < 2) {
    return absl::InvalidArgumentError(absl::StrCat(parses ? "a parser" : "a classifier",
                                                   " needs at least two labels, and this has ",
                                                   Counted(labels.size(), "label")));
  }
  absl::flat_hash_set<std::string_view> seen;
  for (const std::string& label : labels) {
    if (label.empty() || !IsValidUtf8(label)) {
      return absl::InvalidArgumentError(
          absl::StrCat("label ", Quoted(label), " is empty or not UTF-8; give it another name"));
    }
    if (!seen.insert(label).second) {
      return absl::InvalidArgumentError(absl::StrCat("duplicate label ", Quoted(label),
                                                     ": labels go by name, so give each its own"));
    }
    if (parses && !IsNodeLabel(label)) {
      return absl::InvalidArgumentError(
          absl::StrCat("a parser cannot have the label ", Quoted(label),
                       ": it takes IN: or SL:, and then a name without spaces or brackets"));
    }
  }
  if (!parses || std::ranges::any_of(labels, IsIntent)) return absl::OkStatus();
  return absl::InvalidArgumentError("a parser needs at least one intent");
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
