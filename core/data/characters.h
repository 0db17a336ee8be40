#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace noflip {

// A text whose positions count code points, as those of entities do. It refers to the text.
class Characters {
 public:
  using Range = std::pair<int32_t, int32_t>;  // From the first position up to the second.

  explicit Characters(std::string_view text);

  int32_t size() const { return static_cast<int32_t>(codes_.size()); }

  // These two cut a range that runs past the text.
  std::string_view Slice(int32_t begin, int32_t end) const;
  Range WithoutOuterSpaces(int32_t begin, int32_t end) const;

  // Whether the position lies between two letters or digits of one word.
  bool SplitsWord(int32_t at) const;

  // Where `words` occur as whole words, in either case.
  std::vector<Range> Find(std::string_view words) const;

 private:
  std::string_view text_;
  std::vector<int32_t> codes_;
  std::vector<size_t> starts_;  // Each character's first byte, and then the text's size.
};

}  // namespace noflip
