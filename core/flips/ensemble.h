#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/data/answer.h"

namespace noflip {

// What a model, or an output ensemble of several, gives each label on each row. Labels go by name,
// and one that a model lacks has 0.
class Probabilities {
 public:
  // All 0. `labels` are those of every model that will be mixed, each once.
  Probabilities(std::span<const std::string> labels, size_t rows);

  // Takes an answer that lists all of its model's labels.
  void Set(size_t row, const Answer& answer);
  // Adds `share` times another's, which has the same labels and rows.
  void Add(const Probabilities& other, double share);

  // Each row's likeliest label.
  std::vector<Answer> Answers() const;

 private:
  std::vector<std::string> labels_;
  absl::flat_hash_map<std::string, size_t> places_;
  std::vector<float> values_;  // Row by row.
};

}  // namespace noflip
