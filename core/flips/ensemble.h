#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/data/answer.h"

namespace noflip {

// The probability of each label on each row, from one model or from an ensemble that averages
// several. Labels are matched by name, and a label that a model lacks has probability 0.
class Probabilities {
 public:
  // Starts with zeros. `labels` is the union of the labels of all models that will be averaged.
  Probabilities(std::span<const std::string> labels, size_t rows);

  // `answer.top` must list all labels of its model.
  void Set(size_t row, const Answer& answer);
  // Adds `share` times the probabilities of `other`, which must have the same labels and rows.
  void Add(const Probabilities& other, double share);

  // Returns the likeliest label of each row.
  std::vector<Answer> Answers() const;

 private:
  std::vector<std::string> labels_;
  absl::flat_hash_map<std::string, size_t> label_indexes_;
  std::vector<float> values_;  // In row-major order.
};

}  // namespace noflip
