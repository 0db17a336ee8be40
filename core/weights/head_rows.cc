#include "core/weights/head_rows.h"

#include <algorithm>

#include "core/weights/layout.h"

namespace noflip {

std::vector<RowName> RowNames(const Network& network) {
  std::map<std::string_view, int> counts;
  std::vector<RowName> names;
  for (const std::string& label : network.labels()) names.emplace_back(label, counts[label]++);
  return names;
}

Weights PickHeadRows(const Config& config, Weights weights, std::span<const int64_t> rows) {
  for (const TensorSpec& spec : Layout(config, std::ssize(rows))) {
    if (!spec.by_label) continue;
    Tensor& tensor = weights.at(spec.name);
    std::vector<float> values(ElementsOf(spec.shape));
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      if (rows[i] != kNoRow) std::ranges::copy(tensor.row(rows[i]), &values[i * tensor.columns()]);
    }
    tensor = Tensor(spec.shape, std::move(values));
  }
  return weights;
}

NetworkPtr Renamed(const Network& network, const Renames& renames) {
  std::vector<int64_t> rows;
  std::vector<std::string> labels;
  const auto take = [&](int64_t row, const std::string& label) {
    rows.push_back(row);
    labels.push_back(label);
  };
  const std::vector<std::string>& had = network.labels();
  for (int64_t row = 0; row < std::ssize(had); ++row) {
    if (!renames.contains(had[row])) take(row, had[row]);
  }
  for (const auto& [from, to] : renames) {
    for (int64_t row = 0; row < std::ssize(had) && !to.empty(); ++row) {
      if (had[row] == from) take(row, to);
    }
  }
  return network.With(std::move(labels), PickHeadRows(network.config(), network.weights(), rows));
}

}  // namespace noflip
