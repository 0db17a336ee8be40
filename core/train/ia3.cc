// IA3 (Liu et al., 2022): the weights stay frozen, and learnt vectors scale the keys, the values,
// the feed-forward output and the head. They are folded into the weights at the end, so that the
// result blends. Added labels have no weights to scale, so their rows learn in full.

#include "absl/strings/str_cat.h"
#include "core/train/technique.h"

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

class Ia3 final : public Technique {
 public:
  explicit Ia3(const Workbench& bench) {
    Learner& learner = bench.learner;
    learner.Freeze(
        [&](const TensorSpec& spec) { return !spec.by_label || !learner.adds_labels(); });
    for (int layer = 0; layer < bench.start->config().layers; ++layer) {
      for (const std::string_view map : {"key", "value", "down"}) {
        maps_.push_back(absl::StrCat("layer.", layer, ".", map));
      }
    }
    if (bench.start->weights().contains("head.dense.weight")) maps_.emplace_back("head.dense");
    if (!learner.adds_labels()) maps_.emplace_back("head.out");
    for (const std::string& map : maps_) learner.AddScale(map);
  }

  absl::StatusOr<NetworkPtr> Finish(NetworkPtr trained) override {
    Weights weights = trained->weights();
    for (const std::string& map : maps_) {
      const Tensor factors = weights.extract(map).mapped();
      for (const std::string& name : {map + ".weight", map + ".bias"}) {
        weights.at(name) = ScaleRows(weights.at(name), factors.values());
      }
    }
    return trained->With(trained->labels(), std::move(weights));
  }

 private:
  std::vector<std::string> maps_;
};

}  // namespace

const Method kIa3 = {
    .name = "ia3", .small = {10, 1e-2, 1e-2}, .base = {12, 1e-2, 1e-3}, .technique = Make<Ia3>};

}  // namespace noflip
