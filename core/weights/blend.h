#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/alpha.h"
#include "core/weights/importance.h"
#include "core/weights/layout.h"
#include "core/weights/network.h"

namespace noflip {

// Refuses, as INVALID_ARGUMENT, two networks that differ in task, family, shape, function,
// vocabulary, casing or truncation. Their labels may differ. Every blend makes this quick check.
absl::Status CheckWeightsAlign(const Network& old_network, const Network& new_network);

// The check before two networks become a pair: CheckWeightsAlign, and a slower search for any text
// that their tokenizers read differently. A blend reads every text as its old side does.
absl::Status CheckBlendable(const Network& old_network, const Network& new_network);

// The encoder of `base`, set to read texts as `old_network` does, so that what is trained from it
// blends with that network. Refuses a base with another architecture or vocabulary.
absl::StatusOr<NetworkPtr> EncoderToRetrain(const Network& base, const Network& old_network);

// alpha * old + (1 - alpha) * new, computed when it is read. Serving, saving and export all read
// their values here, so they agree to the bit. Thread-safe.
//
// With old's `importance` F, old's share of a weight is alpha * F / (alpha * F + 1 - alpha).
//
// Labels go by name: old's, then those that only new has. A label that one side lacks takes its
// head row from the other, unblended. Alpha 1 is old itself and alpha 0 is new itself, labels too.
// The rows of a merged label pair off in their order.
class BlendedWeights {
 public:
  static absl::StatusOr<BlendedWeights> Of(NetworkPtr old_network, NetworkPtr new_network,
                                           Alpha alpha, Importance importance = nullptr);

  // One of the two ends, for the config and tokenizer that they share.
  const Network& network() const { return *old_; }
  const std::vector<std::string>& labels() const { return labels_; }
  std::vector<TensorSpec> layout() const { return Layout(old_->config(), std::ssize(labels_)); }

  // Fills `out` with whole rows of a tensor of layout(), from `first_row` on.
  void ReadRows(const TensorSpec& spec, int64_t first_row, std::span<float> out) const;

  // Every tensor, computed now.
  NetworkPtr ToNetwork() const;

 private:
  static constexpr int kAbsent = -1;
  struct LabelRows {
    int in_old = kAbsent;
    int in_new = kAbsent;
  };

  BlendedWeights(NetworkPtr old_network, NetworkPtr new_network, Alpha alpha,
                 Importance importance);

  NetworkPtr old_;
  NetworkPtr new_;
  float alpha_;
  Importance importance_;
  std::vector<std::string> labels_;
  std::vector<LabelRows> label_rows_;
};

absl::StatusOr<NetworkPtr> BlendNetworks(const NetworkPtr& old_network,
                                         const NetworkPtr& new_network, Alpha alpha,
                                         const Importance& importance = nullptr);

}  // namespace noflip
