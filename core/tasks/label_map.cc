#include "core/tasks/label_map.h"

#include <algorithm>

namespace noflip {

LabelMap::LabelMap(std::span<const std::string> row_labels, size_t first_row) {
  for (const std::string& label : row_labels) {
    const auto [entry, added] = indexes_.try_emplace(label, labels_.size());
    if (added) {
      labels_.push_back(label);
      rows_.emplace_back();
    }
    rows_[entry->second].push_back(first_row++);
  }
}

std::optional<size_t> LabelMap::Find(std::string_view name) const {
  const auto found = indexes_.find(name);
  if (found == indexes_.end()) return std::nullopt;
  return found->second;
}

size_t LabelMap::BestRow(size_t label, std::span<const float> logits) const {
  return *std::ranges::max_element(rows_[label], {}, [&](size_t row) { return logits[row]; });
}

std::vector<float> LabelMap::Pool(std::span<const float> logits) const {
  std::vector<float> pooled(labels_.size());
  for (size_t label = 0; label < pooled.size(); ++label)
    pooled[label] = logits[BestRow(label, logits)];
  return pooled;
}

}  // namespace noflip
