#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/text/encoding.h"
#include "core/weights/config.h"

namespace noflip {

// Texts laid end to end, with no padding.
struct PackedTexts {
  std::vector<int64_t> starts;  // Each text's first token, and then the number of tokens.
  // Each token's row in each embedding table.
  std::vector<int64_t> words;
  std::vector<int64_t> positions;
  std::vector<int64_t> types;

  int64_t texts() const { return std::ssize(starts) - 1; }
  // `table` is one of the three that layout.h names.
  const std::vector<int64_t>& RowsIn(std::string_view table) const;
};

PackedTexts Pack(const Config& config, std::span<const Encoding* const> texts);

// Divides the indices of `texts` into groups of similar length, which bounds the memory of one
// pass. In a group of more than one, their number times the longest's length is at most
// `max_tokens`.
std::vector<std::vector<size_t>> GroupByLength(std::span<const Encoding* const> texts,
                                               size_t max_tokens);

// Divides them into at most `most` shares, none empty, with about as many tokens each.
std::vector<std::vector<size_t>> DealEvenly(std::span<const Encoding* const> texts, size_t most);

// The items at `indices`.
template <typename Item>
std::vector<Item> Select(std::span<const Item> items, std::span<const size_t> indices) {
  std::vector<Item> selected;
  selected.reserve(indices.size());
  for (const size_t index : indices) selected.push_back(items[index]);
  return selected;
}

}  // namespace noflip
