#pragma once

#include <cstdint>
#include <vector>

#include "core/data/tree.h"
#include "core/data/words.h"
#include "core/model/head.h"
#include "core/model/lesson.h"

namespace noflip {

// What the decoder reads before it makes a move: the last one, and where that has left it.
struct Cue {
  enum Last { kStart, kOpened, kClosed, kFirstWord, kLastWord };
  static constexpr int64_t kNone = -1;

  Last last = kStart;
  int64_t label = kNone;   // The head's row for the bracket that was opened or closed.
  int64_t token = kNone;   // The one that was pointed at. At the start, the text's first.
  int64_t inside = kNone;  // The head's row for the innermost open bracket.
};

// A tree in the making, and the moves that keep it well-formed. A move opens a labelled bracket,
// closes one, or points at a token. A slot with words takes two pointers, to its first and last
// token, and then closes by itself. Words come in the order of the text, and do not overlap.
class Derivation {
 public:
  // Refers to both. `text` has its offsets and its text.
  Derivation(const Head& head, const Encoding& text);

  bool done() const { return !tree_.empty() && open_.empty(); }
  // Never empty until it is done, which takes at most kDecoderPositions moves.
  std::vector<Move> Allowed() const;
  // For a label, `row` is which of its rows in the head stands for it.
  void Take(Move move, size_t row);

  // One for each move that was taken, and one more until it is done.
  const std::vector<Cue>& cues() const { return cues_; }
  const Tree& tree() const { return tree_; }

  // Takes the moves to a tree whose labels the head has, as far as the text's tokens allow.
  absl::StatusOr<std::vector<Move>> Follow(Tree tree);

 private:
  bool CanPointAt(int32_t token) const;
  void Close(Cue::Last how, int64_t token);

  const Head& head_;
  const Encoding& text_;
  Words words_;
  Tree tree_;
  std::vector<int64_t> open_;  // The head's row for each open bracket.
  std::vector<Cue> cues_ = {{.token = 0}};
  int32_t first_free_ = 0;  // The place in the text from which words may be taken.
};

}  // namespace noflip
