#pragma once

#include <cstdint>

namespace noflip {

// Which values to drop, as a pure function of a key and their place: no mask is stored, and every
// device drops the same ones. The value at (row, column) is kept, and scaled, when this holds in
// 32-bit arithmetic:
//   x = key + row * kRowStep + column
//   x = (x ^ x >> 16) * kMixer;  x = (x ^ x >> 16) * kMixer;  x >> 8 >= threshold()
struct Dropout {
  static constexpr uint32_t kRowStep = 0x9e3779b1;
  static constexpr uint32_t kMixer = 0x045d9f3b;

  double rate = 0;
  uint32_t key = 0;

  bool active() const { return rate > 0; }
  uint32_t threshold() const { return static_cast<uint32_t>(rate * (1 << 24)); }
  float scale() const { return static_cast<float>(1 / (1 - rate)); }
};

}  // namespace noflip
