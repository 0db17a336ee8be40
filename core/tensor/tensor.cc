#include "core/tensor/tensor.h"

#include <bit>
#include <functional>
#include <numeric>

namespace noflip {

int64_t ElementsOf(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

bool AllFinite(std::span<const float> values) {
  constexpr uint32_t kExponent = 0x7f800000;
  uint32_t found = 0;  // Without an early exit, the compiler vectorises the loop.
  for (const float value : values) {
    found |= static_cast<uint32_t>((std::bit_cast<uint32_t>(value) & kExponent) == kExponent);
  }
  return found == 0;
}

void Interpolate(const float* old_values, const float* new_values, const float* fisher, float alpha,
                 std::span<float> out) {
  const auto blend = [&](size_t i, float share) {
    out[i] = new_values[i] + share * (old_values[i] - new_values[i]);
  };
  if (fisher == nullptr || alpha == 1) {  // An alpha just under 1 can round to it.
    for (size_t i = 0; i < out.size(); ++i) blend(i, alpha);
    return;
  }
  for (size_t i = 0; i < out.size(); ++i) {
    const float held = alpha * fisher[i];
    blend(i, held / (held + (1 - alpha)));
  }
}

}  // namespace noflip
