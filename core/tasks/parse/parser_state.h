#pragma once

#include <cstdint>
#include <vector>

#include "core/data/words.h"
#include "core/tasks/encoded_example.h"
#include "core/tasks/label_map.h"

namespace noflip {

// A node takes at most three steps: one to open it, and two to point at its words.
inline constexpr int kMaxParseSteps = 192;

// What the decoder reads before it takes an action: the last one, and where that has left it.
struct DecoderInput {
  enum Last { kStart, kOpened, kClosed, kFirstWord, kLastWord };
  static constexpr int64_t kNone = -1;

  Last last = kStart;
  int64_t label = kNone;   // The head's row for the bracket that was opened or closed.
  int64_t token = kNone;   // The token that was pointed at, or at the start the first.
  int64_t inside = kNone;  // The head's row for the innermost open bracket.
};

// A tree in the making, and the actions that keep it well-formed. An action opens a labelled
// bracket, closes one, or points at a token. A slot with words takes two pointers, to its first and
// last token, and then closes by itself. Words come in the order of the text, and do not overlap.
class ParserState {
 public:
  // It refers to both arguments. `text` must carry its offsets and the text itself.
  ParserState(const LabelMap& head, const Encoding& text);

  bool done() const { return !tree_.empty() && open_.empty(); }
  // Never empty until it is done, which takes at most kMaxParseSteps actions.
  std::vector<Action> Allowed() const;
  // For a label, `row` is which of its rows in the head stands for it.
  void Take(Action action, size_t row);

  // One for each action that was taken, and one more until it is done.
  const std::vector<DecoderInput>& inputs() const { return inputs_; }
  const Tree& tree() const { return tree_; }

  // Takes the actions to a tree whose labels the head has, as far as the text's tokens allow.
  absl::StatusOr<std::vector<Action>> Follow(Tree tree);

 private:
  bool CanPointAt(int32_t token) const;
  void Close(DecoderInput::Last how, int64_t token);

  const LabelMap& head_;
  const Encoding& text_;
  Words words_;
  Tree tree_;
  std::vector<int64_t> open_;  // The head's row for each open bracket.
  std::vector<DecoderInput> inputs_ = {{.token = 0}};
  int32_t first_free_ = 0;  // The place in the text from which words may be taken.
};

}  // namespace noflip
