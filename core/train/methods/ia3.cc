// IA3 (Liu et al., 2022): the weights stay frozen, and learnt vectors scale the keys, the values,
// the feed-forward output and the head. They are folded into the weights at the end, so that the
// result can be blended. Added labels have no weights to scale, so their rows learn in full.

#include "absl/strings/str_cat.h"
#include "core/train/callback.h"

namespace noflip {
namespace {

Tensor ScaleRows(const Tensor& tensor, std::span<const float> factors) {
  std::vector<float> values;
  values.reserve(tensor.values().size());
  for (int64_t row = 0; row < tensor.rows(); ++row) {
    for (const float value : tensor.row(row)) values.push_back(value * factors[row]);
  }
  return {tensor.shape(), std::move(values)};
}

class Ia3 final : public TrainerCallback {
 public:
  explicit Ia3(const TrainerState& state) {
    Trainer& trainer = state.trainer;
    trainer.Freeze(
        [&](const TensorSpec& spec) { return !spec.by_label || !trainer.adds_labels(); });
    for (int layer = 0; layer < state.start->config().Int(kLayers); ++layer) {
      for (const std::string_view part : {"key", "value", "down"}) {
        layers_.push_back(absl::StrCat("layer.", layer, ".", part));
      }
    }
    if (state.start->weights().contains("head.dense.weight")) layers_.emplace_back("head.dense");
    if (!trainer.adds_labels()) layers_.emplace_back("head.out");
    for (const std::string& layer : layers_) trainer.AddScale(layer);
  }

  absl::StatusOr<CheckpointPtr> Finish(CheckpointPtr trained) override {
    Weights weights = trained->weights();
    for (const std::string& layer : layers_) {
      const Tensor factors = weights.extract(layer).mapped();
      for (const std::string& name : {layer + ".weight", layer + ".bias"}) {
        if (weights.contains(name))
          weights.at(name) = ScaleRows(weights.at(name), factors.values());
      }
    }
    return trained->With(trained->labels(), std::move(weights));
  }

 private:
  std::vector<std::string> layers_;
};

}  // namespace

extern const Method kIa3 = {.name = "ia3",
                            .small = {10, 1e-2, 1e-2},
                            .base = {12, 1e-2, 1e-3},
                            .own_pooled_defaults = true,
                            .callback = Make<Ia3>};

}  // namespace noflip
