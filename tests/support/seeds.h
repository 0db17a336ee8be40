#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <initializer_list>
#include <random>
#include <string>

namespace noflip {

// Random choices that follow from a seed, with any standard library.
class Dice {
 public:
  explicit Dice(uint32_t seed) : bits_(seed) {}

  uint32_t Bits() { return bits_(); }
  int Between(int least, int most) { return least + static_cast<int>(Bits() % (most - least + 1)); }
  bool OneIn(int count) { return Between(1, count) == 1; }

  template <typename Item>
  Item OneOf(std::initializer_list<Item> items) {
    return items.begin()[Bits() % items.size()];
  }

  // Up to `most` of `pieces`, joined.
  std::string Text(int most, std::initializer_list<std::string_view> pieces) {
    std::string text;
    for (int left = Between(0, most); left > 0; --left) text += OneOf(pieces);
    return text;
  }

 private:
  std::mt19937 bits_;
};

// Checks `property(dice)` for `count` seeds from NOFLIP_SEED, or 0, on. Stops at the first that
// fails, and says which it is.
template <typename Property>
void ForEachSeed(uint32_t count, const Property& property) {
  const char* given = std::getenv("NOFLIP_SEED");
  const uint32_t first = given == nullptr ? 0 : std::stoul(given);
  for (uint32_t seed = first; seed - first < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("to repeat this, set NOFLIP_SEED=" + std::to_string(seed));
    Dice dice(seed);
    property(dice);
  }
}

}  // namespace noflip
