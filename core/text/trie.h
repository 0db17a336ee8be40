#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace noflip {

// Maps strings of code points to non-negative values, and finds the keys that are prefixes of a
// text.
class Trie {
 public:
  using Node = int32_t;
  static constexpr Node kRoot = 0;
  static constexpr int32_t kNone = -1;  // No such node, or no value.

  struct Match {
    int32_t value = kNone;
    size_t length = 0;
  };

  // Replaces any earlier value of `key`.
  void Insert(std::u32string_view key, int32_t value) {
    Node node = kRoot;
    for (const char32_t letter : key) {
      const auto [edge, added] = edges_.try_emplace(Edge(node, letter), values_.size());
      if (added) values_.push_back(kNone);
      node = edge->second;
    }
    values_[node] = value;
  }

  // These three accept kNone as the node, and then return kNone, so calls can be chained.
  Node Next(Node node, char32_t letter) const {
    const auto edge = edges_.find(Edge(node, letter));
    return edge == edges_.end() ? kNone : edge->second;
  }
  Node Walk(Node node, std::u32string_view chars) const {
    for (const char32_t letter : chars) node = Next(node, letter);
    return node;
  }
  int32_t ValueAt(Node node) const { return node == kNone ? kNone : values_[node]; }

  int32_t Find(std::u32string_view key) const { return ValueAt(Walk(kRoot, key)); }

  // Finds the longest non-empty prefix of `chars` that leads from `node` to a value.
  Match LongestMatch(Node node, std::u32string_view chars) const {
    Match match;
    for (size_t at = 0; at < chars.size() && (node = Next(node, chars[at])) != kNone; ++at) {
      if (values_[node] != kNone) match = {values_[node], at + 1};
    }
    return match;
  }

 private:
  static uint64_t Edge(Node node, char32_t letter) {
    return static_cast<uint64_t>(static_cast<uint32_t>(node)) << 32 | letter;
  }

  absl::flat_hash_map<uint64_t, Node> edges_;
  std::vector<int32_t> values_ = {kNone};
};

}  // namespace noflip
