#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace noflip {

// The labels that a head chooses among, and their rows in it. A merged label has several rows, and
// its logit is the highest of theirs, so merging changes nothing in an answer but its name.
class LabelMap {
 public:
  // `row_labels` name the rows from `first_row` on.
  explicit LabelMap(std::span<const std::string> row_labels, size_t first_row = 0);

  // Each label comes once. Elsewhere in this class a label is an index into these.
  const std::vector<std::string>& labels() const { return labels_; }
  std::optional<size_t> Find(std::string_view name) const;
  const std::vector<size_t>& rows(size_t label) const { return rows_[label]; }

  // Both take a logit for every row.
  size_t BestRow(size_t label, std::span<const float> logits) const;
  std::vector<float> Pool(std::span<const float> logits) const;

 private:
  std::vector<std::string> labels_;
  std::vector<std::vector<size_t>> rows_;
  absl::flat_hash_map<std::string, size_t> indexes_;
};

}  // namespace noflip
