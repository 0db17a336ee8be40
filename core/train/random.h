#pragma once

#include <cstdint>
#include <random>

namespace noflip {

enum class RandomStream : uint32_t { kHead, kOrder, kDropout, kMethod, kUnlabelled };

// All of training's randomness. It depends on its arguments alone, so a resumed run needs no
// generator's state.
inline std::mt19937 RandomFor(uint32_t seed, RandomStream purpose, int64_t index = 0) {
  std::seed_seq seeds = {seed, static_cast<uint32_t>(purpose), static_cast<uint32_t>(index)};
  return std::mt19937(seeds);
}

}  // namespace noflip
