// Loops and functions over Highway's vectors. Included once for each instruction set.
#if defined(NOFLIP_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NOFLIP_VECTORS_INL_H_
#undef NOFLIP_VECTORS_INL_H_
#else
#define NOFLIP_VECTORS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace noflip::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;

inline constexpr int64_t kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vector All(float value) { return hn::Set(Tag(), value); }

// One vector's place in an array. At the array's end only `count` lanes are real.
struct Lanes {
  int64_t index;
  int64_t count;

  // Lanes that are not real read as `filler`.
  HWY_INLINE Vector Load(const float* values, float filler = 0) const {
    if (count == kLanes) return hn::LoadU(Tag(), values + index);
    return hn::LoadNOr(All(filler), Tag(), values + index, count);
  }
  HWY_INLINE void Store(Vector vector, float* values) const {
    if (count == kLanes) return hn::StoreU(vector, Tag(), values + index);
    hn::StoreN(vector, Tag(), values + index, count);
  }
};

// Calls visit(Lanes) along `size` values. The last few take the same arithmetic as the others.
template <typename Visit>
HWY_INLINE HWY_FLATTEN void ForLanes(int64_t size, const Visit& visit) {
  int64_t index = 0;
  for (; index + kLanes <= size; index += kLanes) visit(Lanes{index, kLanes});
  if (index < size) visit(Lanes{index, size - index});
}

// The sum of term(Lanes), which must be 0 in lanes that are not real.
template <typename Term>
HWY_INLINE HWY_FLATTEN float SumLanes(int64_t size, const Term& term) {
  Vector sum = All(0);
  ForLanes(size, [&](Lanes at) HWY_ATTR { sum = hn::Add(sum, term(at)); });
  return hn::ReduceSum(Tag(), sum);
}

}  // namespace noflip::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
