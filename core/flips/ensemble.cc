#include "core/flips/ensemble.h"

#include <algorithm>

namespace noflip {

Probabilities::Probabilities(std::span<const std::string> labels, size_t rows)
    : labels_(labels.begin(), labels.end()), values_(rows * labels.size()) {
  for (size_t i = 0; i < labels.size(); ++i) label_indexes_[labels[i]] = i;
}

void Probabilities::Set(size_t row, const Answer& answer) {
  for (const auto& [label, score] : answer.top) {
    values_[row * labels_.size() + label_indexes_.at(label)] = score;
  }
}

void Probabilities::Add(const Probabilities& other, double share) {
  for (size_t i = 0; i < values_.size(); ++i) {
    values_[i] += static_cast<float>(share * other.values_[i]);
  }
}

std::vector<Answer> Probabilities::Answers() const {
  std::vector<Answer> answers;
  for (size_t first = 0; first < values_.size(); first += labels_.size()) {
    const std::span<const float> row = std::span(values_).subspan(first, labels_.size());
    const auto best = std::ranges::max_element(row);
    answers.push_back({.label = labels_[best - row.begin()], .score = *best});
  }
  return answers;
}

}  // namespace noflip
