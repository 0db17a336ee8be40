#include "core/model/packing.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/weights/layout.h"

namespace noflip {
namespace {

std::vector<size_t> ShortestFirst(std::span<const Encoding* const> texts) {
  std::vector<size_t> order(texts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return texts[index]->ids.size(); });
  return order;
}

}  // namespace

const std::vector<int64_t>& PackedTexts::RowsIn(std::string_view table) const {
  if (table == kWordTable) return words;
  return table == kPositionTable ? positions : types;
}

PackedTexts Pack(const Config& config, std::span<const Encoding* const> texts) {
  PackedTexts packed{.starts = {0}};
  for (const Encoding* text : texts) {
    int64_t position = config.first_position();
    for (const int32_t id : text->ids) {
      packed.words.push_back(id);
      // RoBERTa does not count a literal "<pad>" in a text.
      const bool uncounted = config.like_roberta() && id == config.pad_id;
      packed.positions.push_back(uncounted ? config.pad_id : position++);
    }
    packed.starts.push_back(std::ssize(packed.words));
  }
  packed.types.resize(packed.words.size());
  return packed;
}

std::vector<std::vector<size_t>> GroupByLength(std::span<const Encoding* const> texts,
                                               size_t max_tokens) {
  std::vector<std::vector<size_t>> groups;
  for (const size_t index : ShortestFirst(texts)) {
    if (groups.empty() || (groups.back().size() + 1) * texts[index]->ids.size() > max_tokens) {
      groups.emplace_back();
    }
    groups.back().push_back(index);
  }
  return groups;
}

std::vector<std::vector<size_t>> DealEvenly(std::span<const Encoding* const> texts, size_t most) {
  std::vector<std::vector<size_t>> shares(std::min(most, texts.size()));
  std::vector<size_t> tokens(shares.size());
  const std::vector<size_t> order = ShortestFirst(texts);
  for (const size_t index : std::views::reverse(order)) {
    const auto least = std::ranges::min_element(tokens);
    *least += texts[index]->ids.size();
    shares[least - tokens.begin()].push_back(index);
  }
  return shares;
}

}  // namespace noflip
