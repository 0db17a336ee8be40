#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/data/tree.h"

namespace noflip {

struct ScoredLabel {
  std::string label;
  float score = 0;  // The probability.

  friend bool operator==(const ScoredLabel&, const ScoredLabel&) = default;
};

// What a blend says of one text.
struct Answer {
  std::string label;
  float score = 0;
  std::vector<ScoredLabel> top;  // The likeliest labels, best first, where they were asked for.
  bool truncated = false;        // The text had more tokens than the model reads.
  // Against the right answer, where that was given and the blend could give it.
  std::optional<float> loss;
  Tree tree;  // From a parser: what `label` spells, with the places of its words.

  friend bool operator==(const Answer&, const Answer&) = default;
};

}  // namespace noflip
