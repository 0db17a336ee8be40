#include "core/model/packing.h"

#include <algorithm>
#include <numeric>

#include "core/weights/layout.h"

namespace noflip {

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
  const auto length = [&](size_t index) { return texts[index]->ids.size(); };
  std::vector<size_t> order(texts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, length);
  std::vector<std::vector<size_t>> groups;
  for (const size_t index : order) {
    if (groups.empty() || (groups.back().size() + 1) * length(index) > max_tokens) {
      groups.emplace_back();
    }
    groups.back().push_back(index);
  }
  return groups;
}

}  // namespace noflip
