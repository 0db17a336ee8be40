#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

// A parser's answers, in the decoupled form of TOP: "[IN:CALL [SL:WHOM my mum ] ]". An intent holds
// slots, and a slot holds either intents or words of the text.
namespace noflip {

inline constexpr int kMaxNodes = 64;
inline constexpr int kMaxDepth = 24;

struct Node {
  std::string label;
  int depth = 0;      // Intents are at even depths.
  std::string words;  // Only in a slot without intents.
  // The place of its words in the text, in code points, once that is known.
  int32_t begin = 0;
  int32_t end = 0;

  friend bool operator==(const Node&, const Node&) = default;
};

// In the order in which their brackets open.
using Tree = std::vector<Node>;

inline bool IsIntent(std::string_view label) { return label.starts_with("IN:"); }
inline bool IsSlot(std::string_view label) { return label.starts_with("SL:"); }
inline bool IsNodeLabel(std::string_view label) {
  return (IsIntent(label) || IsSlot(label)) && label.size() > 3 &&
         label.find_first_of(" \t\n\v\f\r[]") == label.npos;
}

// Whether it starts as a tree does, with "[IN:" in either case.
bool LooksLikeTree(std::string_view answer);

// Also reads TOP's full form, whose other words are dropped. In words, a backslash escapes a
// bracket or itself.
absl::StatusOr<Tree> ParseTree(std::string_view answer);
std::string WriteTree(const Tree& tree);

}  // namespace noflip
