#include "core/backend/kernels.h"

#include <algorithm>

namespace noflip {

std::vector<AttentionBlock> AttentionBlocks(int64_t queries, int64_t keys, int64_t window) {
  // A block computes scores for all keys that any of its queries sees, so with a window it is
  // small.
  const int64_t size = window > 0 ? 128 : 512;
  const int64_t reach = window > 0 ? window : std::max(queries, keys);
  std::vector<AttentionBlock> blocks;
  for (int64_t first = 0; first < queries; first += size) {
    const int64_t end = std::min(first + size, queries);
    blocks.push_back(
        {first, end, std::max<int64_t>(0, first - reach), std::min(keys, end + reach)});
  }
  return blocks;
}

}  // namespace noflip
