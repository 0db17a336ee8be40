#pragma once

#include <span>
#include <vector>

#include "core/tasks/losses.h"
#include "core/text/encoding.h"

namespace noflip {

// One choice on the way to an answer. A classifier makes a single one, of a label.
struct Action {
  enum Kind : int32_t { kLabel, kClose, kPoint };

  Kind kind = kLabel;
  int32_t index = 0;  // Among a LabelMap's labels, or among a text's tokens.

  friend bool operator==(const Action&, const Action&) = default;
};

// A training example as the model reads it.
struct EncodedExample {
  Encoding text;
  std::vector<Action> actions;  // Its answer, or the start of it. Empty if it has no answer.
  float weight = 1;
  SoftLabels soft_labels;
  size_t head = 0;  // Which head learns the actions, where a training has two.
};

inline std::vector<const Encoding*> TextsOf(std::span<const EncodedExample> examples) {
  std::vector<const Encoding*> texts;
  texts.reserve(examples.size());
  for (const EncodedExample& example : examples) texts.push_back(&example.text);
  return texts;
}

}  // namespace noflip
