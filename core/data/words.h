#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/data/tree.h"

namespace noflip {

// The text from which the slots of a tree take their words. Positions count code points.
class Words {
 public:
  explicit Words(std::string_view text);

  // Whether there is nothing but space from `begin` up to `end`.
  bool Blank(int32_t begin, int32_t end) const;

  // Sets the words of `slot` to that range, which must not be blank. The range is trimmed, and each
  // run of spaces becomes one.
  void Fill(Node& slot, int32_t begin, int32_t end) const;

  // Locates the words of each slot in the text, in order and ignoring spaces, and fills the slot
  // from there. It prefers whole words to parts of words, and then the last occurrence.
  absl::Status Place(Tree& tree) const;

 private:
  std::u32string letters_;
};

}  // namespace noflip
