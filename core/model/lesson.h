#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/model/soft_target.h"
#include "core/text/encoding.h"

namespace noflip {

// One choice on the way to an answer. A classifier makes a single one, of a label.
struct Move {
  enum Kind : int32_t { kLabel, kClose, kPoint };

  Kind kind = kLabel;
  int32_t index = 0;  // Among a Head's labels, or a text's tokens.

  friend bool operator==(const Move&, const Move&) = default;
};

// An example as the model reads it.
struct Lesson {
  Encoding text;
  std::vector<Move> moves;  // Its answer, or the start of it. None where it has no answer.
  float weight = 1;
  SoftTarget taught;
  size_t head = 0;  // The one that makes those moves, where training has two.
};

inline std::vector<const Encoding*> TextsOf(std::span<const Lesson> lessons) {
  std::vector<const Encoding*> texts;
  texts.reserve(lessons.size());
  for (const Lesson& lesson : lessons) texts.push_back(&lesson.text);
  return texts;
}

}  // namespace noflip
