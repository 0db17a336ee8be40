#include "core/weights/blend.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"
#include "core/weights/head_rows.h"

namespace noflip {
namespace {

// The one blending function. A weight that both ends share comes through unchanged.
// `importance` may be null.
void Interpolate(const float* old_values, const float* new_values, const float* importance,
                 float alpha, std::span<float> out) {
  const auto blend = [&](size_t i, float share) {
    out[i] = new_values[i] + share * (old_values[i] - new_values[i]);
  };
  if (importance == nullptr || alpha == 1) {  // An alpha just under 1 can round to it.
    for (size_t i = 0; i < out.size(); ++i) blend(i, alpha);
    return;
  }
  for (size_t i = 0; i < out.size(); ++i) {
    const float held = alpha * importance[i];
    blend(i, held / (held + (1 - alpha)));
  }
}

template <typename Setting>
absl::Status CheckSame(std::string_view what, const Setting& in_old, const Setting& in_new) {
  if (in_old == in_new) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the checkpoints cannot be blended: they differ in ", what, " (", in_old,
                   " and ", in_new, "); fine-tune the new one from the old one"));
}

absl::Status ReadDifferently(std::string_view how) {
  return Refuse("the checkpoints cannot be blended, because they read texts differently: ", how,
                "; import both with the same tokenizer files");
}

}  // namespace

absl::Status CheckWeightsAlign(const Network& old_network, const Network& new_network) {
  if (old_network.labels().empty() || new_network.labels().empty()) {
    return absl::InvalidArgumentError("a bare encoder gives no answers; train it first");
  }
  const Config& a = old_network.config();
  const Config& b = new_network.config();
  const auto activation = [](const Config& c) {
    return std::string_view(c.activation == Activation::kGelu ? "gelu" : "relu");
  };
  const auto task = [](const Config& c) {
    return std::string_view(c.task == TaskKind::kParse ? "a parser" : "a classifier");
  };
  RETURN_IF_ERROR(CheckSame("task", task(a), task(b)));
  RETURN_IF_ERROR(CheckSame("decoder width", a.decoder_hidden, b.decoder_hidden));
  RETURN_IF_ERROR(CheckSame("decoder heads", a.decoder_heads, b.decoder_heads));
  RETURN_IF_ERROR(
      CheckSame("decoder's intermediate size", a.decoder_intermediate, b.decoder_intermediate));
  RETURN_IF_ERROR(CheckSame("family", old_network.family(), new_network.family()));
  RETURN_IF_ERROR(CheckSame("shape: layers", a.layers, b.layers));
  RETURN_IF_ERROR(CheckSame("shape: hidden size", a.hidden, b.hidden));
  RETURN_IF_ERROR(CheckSame("shape: intermediate size", a.intermediate, b.intermediate));
  RETURN_IF_ERROR(CheckSame("shape: positions", a.positions, b.positions));
  RETURN_IF_ERROR(CheckSame("shape: token types", a.token_types, b.token_types));
  RETURN_IF_ERROR(CheckSame("attention heads", a.heads, b.heads));
  RETURN_IF_ERROR(CheckSame("activation", activation(a), activation(b)));
  RETURN_IF_ERROR(CheckSame("layer_norm_eps", a.norm_epsilon, b.norm_epsilon));
  RETURN_IF_ERROR(CheckSame("first position", a.first_position(), b.first_position()));
  RETURN_IF_ERROR(CheckSame("vocabulary size", a.vocabulary, b.vocabulary));
  if (old_network.tokenizer().fingerprint() != new_network.tokenizer().fingerprint()) {
    return absl::InvalidArgumentError(
        "the checkpoints cannot be blended: their tokenizers differ in vocabulary or casing; "
        "fine-tune the new one from the old one, and keep its tokenizer");
  }
  if (old_network.max_tokens() != new_network.max_tokens()) {
    return ReadDifferently(absl::StrCat("model_max_length is ", old_network.max_tokens(), " and ",
                                        new_network.max_tokens()));
  }
  if (old_network.tokenizer().truncates_left() != new_network.tokenizer().truncates_left()) {
    return ReadDifferently("truncation_side is left in only one");
  }
  return absl::OkStatus();
}

absl::Status CheckBlendable(const Network& old_network, const Network& new_network) {
  RETURN_IF_ERROR(CheckWeightsAlign(old_network, new_network));
  const std::optional<std::string> difference =
      old_network.tokenizer().FindDifference(new_network.tokenizer());
  return difference ? ReadDifferently(*difference) : absl::OkStatus();
}

absl::StatusOr<NetworkPtr> EncoderToRetrain(const Network& base, const Network& old_network) {
  NetworkPtr start = base.EncoderFor(old_network.config().task);
  if (base.tokenizer().vocabulary_digest() == old_network.tokenizer().vocabulary_digest()) {
    start = start->WithTokenizerOf(old_network);
  }
  RETURN_IF_ERROR(CheckWeightsAlign(old_network, *start->With(old_network.labels(), {})));
  return start;
}

absl::StatusOr<BlendedWeights> BlendedWeights::Of(NetworkPtr old_network, NetworkPtr new_network,
                                                  Alpha alpha, Importance importance) {
  RETURN_IF_ERROR(CheckWeightsAlign(*old_network, *new_network));
  if (alpha == Alpha::Old()) new_network = old_network;
  if (alpha == Alpha::New()) old_network = new_network;
  return BlendedWeights(std::move(old_network), std::move(new_network), alpha,
                        std::move(importance));
}

BlendedWeights::BlendedWeights(NetworkPtr old_network, NetworkPtr new_network, Alpha alpha,
                               Importance importance)
    : old_(std::move(old_network)),
      new_(std::move(new_network)),
      alpha_(static_cast<float>(alpha.value())),
      importance_(std::move(importance)) {
  absl::flat_hash_map<RowName, size_t> places;
  const auto rows_of = [&](const RowName& name) -> LabelRows& {
    const auto [place, added] = places.try_emplace(name, labels_.size());
    if (added) {
      labels_.push_back(name.first);
      label_rows_.emplace_back();
    }
    return label_rows_[place->second];
  };
  for (int row = 0; const RowName& name : RowNames(*old_)) rows_of(name).in_old = row++;
  for (int row = 0; const RowName& name : RowNames(*new_)) rows_of(name).in_new = row++;
}

void BlendedWeights::ReadRows(const TensorSpec& spec, int64_t first_row,
                              std::span<float> out) const {
  const Tensor& in_old = old_->weights().at(spec.name);
  const Tensor& in_new = new_->weights().at(spec.name);
  if (old_ == new_) {
    std::copy_n(in_old.row(first_row).data(), out.size(), out.data());
    return;
  }
  const Tensor* importance = importance_ ? &importance_->at(spec.name) : nullptr;
  const auto blend = [&](int64_t old_row, int64_t new_row, std::span<float> values) {
    Interpolate(in_old.row(old_row).data(), in_new.row(new_row).data(),
                importance == nullptr ? nullptr : importance->row(old_row).data(), alpha_, values);
  };
  if (!spec.by_label) return blend(first_row, first_row, out);
  const int64_t columns = in_old.columns();
  for (int64_t i = 0; i * columns < std::ssize(out); ++i) {
    const LabelRows rows = label_rows_[first_row + i];
    const std::span<float> row = out.subspan(i * columns, columns);
    if (rows.in_old == kAbsent) {
      std::ranges::copy(in_new.row(rows.in_new), row.begin());
    } else if (rows.in_new == kAbsent) {
      std::ranges::copy(in_old.row(rows.in_old), row.begin());
    } else {
      blend(rows.in_old, rows.in_new, row);
    }
  }
}

NetworkPtr BlendedWeights::ToNetwork() const {
  if (old_ == new_) return old_;
  Weights weights;
  for (const TensorSpec& spec : layout()) {
    std::vector<float> values(ElementsOf(spec.shape));
    ReadRows(spec, 0, values);
    weights.emplace(spec.name, Tensor(spec.shape, std::move(values)));
  }
  return old_->With(labels_, std::move(weights));
}

absl::StatusOr<NetworkPtr> BlendNetworks(const NetworkPtr& old_network,
                                         const NetworkPtr& new_network, Alpha alpha,
                                         const Importance& importance) {
  return CatchExceptions([&]() -> absl::StatusOr<NetworkPtr> {
    ASSIGN_OR_RETURN(const auto blended,
                     BlendedWeights::Of(old_network, new_network, alpha, importance));
    return blended.ToNetwork();
  });
}

}  // namespace noflip
