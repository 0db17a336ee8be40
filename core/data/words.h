#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/data/tree.h"

namespace noflip {

// A text, as the source of a tree's words. Places count code points.
class Words {
 public:
  explicit Words(std::string_view text);

  // Whether there is nothing but space from `begin` up to `end`.
  bool Blank(int32_t begin, int32_t end) const;

  // Gives `slot` that stretch, which is not blank: trimmed, and with each run of spaces as one.
  void Fill(Node& slot, int32_t begin, int32_t end) const;

  // Finds the words of each slot, in order and however they are spaced, and fills it from there. Of
  // several places it takes whole words before parts of words, and then the last.
  absl::Status Place(Tree& tree) const;

 private:
  std::u32string letters_;
};

// `answer` as a parser writes it for `text`, so that equal trees are equal strings. What does not
// look like a tree stays as it is.
absl::StatusOr<std::string> PlainAnswer(std::string_view text, std::string_view answer);

}  // namespace noflip
