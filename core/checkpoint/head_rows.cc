#include "core/checkpoint/head_rows.h"

#include <algorithm>

namespace noflip {

std::vector<RowName> RowNames(const LoadedCheckpoint& checkpoint) {
  std::map<std::string_view, int> counts;
  std::vector<RowName> names;
  for (const std::string& label : checkpoint.labels()) names.emplace_back(label, counts[label]++);
  return names;
}

Weights PickHeadRows(const Config& config, Weights weights, std::span<const int64_t> rows) {
  for (const TensorSpec& spec : LayoutOf(config, std::ssize(rows))) {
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

CheckpointPtr Renamed(const LoadedCheckpoint& checkpoint, const Renames& renames) {
  std::vector<int64_t> rows;
  std::vector<std::string> labels;
  const auto take = [&](int64_t row, const std::string& label) {
    rows.push_back(row);
    labels.push_back(label);
  };
  const std::vector<std::string>& had = checkpoint.labels();
  const Task& task = checkpoint.task();
  for (int64_t row = 0; row < std::ssize(had); ++row) {
    if (!renames.contains(task.LabelOfRow(had[row]))) take(row, had[row]);
  }
  for (const auto& [from, to] : renames) {
    for (int64_t row = 0; row < std::ssize(had); ++row) {
      if (task.LabelOfRow(had[row]) != from) continue;
      if (const std::string name = task.RenamedRow(had[row], to); !name.empty()) take(row, name);
    }
  }
  return checkpoint.With(std::move(labels),
                         PickHeadRows(checkpoint.config(), checkpoint.weights(), rows));
}

}  // namespace noflip
