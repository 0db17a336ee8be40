#include "core/backend/cpu/rows.h"

#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/backend/cpu/rows.cc"
#include <hwy/foreach_target.h>  // Compiles this file once for each instruction set.
// After foreach_target.h:
#include <hwy/contrib/math/math-inl.h>

#include "core/backend/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace noflip::HWY_NAMESPACE {
namespace {

// Many processors take a slow path on subnormal numbers, so values that tend there become 0.
HWY_INLINE Vector FlushTiny(Vector x) { return hn::IfThenZeroElse(hn::Abs(x) < All(1e-30F), x); }

HWY_INLINE Vector ExpOrZero(Vector x) {
  const Vector least = All(-50);
  return hn::IfThenZeroElse(x < least, hn::Exp(Tag(), hn::Max(x, least)));
}

struct Normal {
  Vector cumulative;
  Vector density;
};

// The standard normal distribution, by formula 26.2.17 of Abramowitz and Stegun: within 7.5e-8.
HWY_INLINE Normal NormalAt(Vector x) {
  constexpr float kPeak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  const Vector density = ExpOrZero(x * x * All(-0.5F)) * All(kPeak);
  const Vector t = All(1) / hn::MulAdd(hn::Abs(x), All(0.2316419F), All(1));
  Vector series = hn::MulAdd(All(1.330274429F), t, All(-1.821255978F));
  series = hn::MulAdd(series, t, All(1.781477937F));
  series = hn::MulAdd(series, t, All(-0.356563782F));
  series = hn::MulAdd(series, t, All(0.319381530F));
  const Vector tail = density * series * t;
  return {hn::IfThenElse(x < All(0), tail, All(1) - tail), density};
}

struct ValueAndDerivative {
  Vector value;
  Vector derivative;
};

template <Activation kActivation>
HWY_INLINE ValueAndDerivative Apply(Vector x) {
  if constexpr (kActivation == Activation::kGelu) {
    const Normal normal = NormalAt(x);
    return {x * normal.cumulative, hn::MulAdd(x, normal.density, normal.cumulative)};
  } else if constexpr (kActivation == Activation::kRelu) {
    return {hn::IfThenZeroElse(x < All(0), x), hn::IfThenElseZero(x > All(0), All(1))};
  } else if constexpr (kActivation == Activation::kGeluTanh) {
    constexpr float kSlope = std::numbers::inv_sqrtpi_v<float> * std::numbers::sqrt2_v<float>;
    constexpr float kCubic = 0.044715F;
    const Vector t = hn::Tanh(Tag(), x * hn::MulAdd(x * x, All(kSlope * kCubic), All(kSlope)));
    const Vector share = hn::MulAdd(t, All(0.5F), All(0.5F));
    const Vector inner = hn::MulAdd(x * x, All(3 * kSlope * kCubic), All(kSlope));
    return {x * share, hn::MulAdd(x * All(0.5F) * inner, hn::NegMulAdd(t, t, All(1)), share)};
  } else {
    const Vector value = hn::Tanh(Tag(), x);
    return {value, hn::NegMulAdd(value, value, All(1))};
  }
}

template <Activation kActivation>
void ActivateWith(const float* x, const float* dy, int64_t size, float* y) {
  ForLanes(size, [=](Lanes at) HWY_ATTR {
    const ValueAndDerivative f = Apply<kActivation>(at.Load(x));
    at.Store(dy == nullptr ? f.value : at.Load(dy) * f.derivative, y);
  });
}

void Activate(const float* x, const float* dy, int64_t size, Activation activation, float* y) {
  if (activation == Activation::kGelu) return ActivateWith<Activation::kGelu>(x, dy, size, y);
  if (activation == Activation::kRelu) return ActivateWith<Activation::kRelu>(x, dy, size, y);
  if (activation == Activation::kGeluTanh)
    return ActivateWith<Activation::kGeluTanh>(x, dy, size, y);
  ActivateWith<Activation::kTanh>(x, dy, size, y);
}

void AddRows(const float* a, const float* b, int64_t size, float* y) {
  ForLanes(size, [=](Lanes at) HWY_ATTR { at.Store(at.Load(a) + at.Load(b), y); });
}

void Subtract(const float* a, const float* b, int64_t size, float* y) {
  ForLanes(size, [=](Lanes at) HWY_ATTR { at.Store(at.Load(a) - at.Load(b), y); });
}

void Multiply(const float* a, const float* b, int64_t size, float* y) {
  ForLanes(size, [=](Lanes at) HWY_ATTR { at.Store(at.Load(a) * at.Load(b), y); });
}

void Rotate(const float* x, const float* turns, int64_t half, float direction, float* y) {
  ForLanes(half, [=](Lanes at) HWY_ATTR {
    const Vector first = at.Load(x);
    const Vector second = at.Load(x + half);
    const Vector cosine = at.Load(turns);
    const Vector sine = at.Load(turns + half) * All(direction);
    at.Store(hn::NegMulAdd(second, sine, first * cosine), y);
    at.Store(hn::MulAdd(first, sine, second * cosine), y + half);
  });
}

void Drop(const float* x, int64_t size, const Dropout& dropout, int64_t row, float* y) {
  const hn::RebindToUnsigned<Tag> u;
  const auto first = hn::Iota(u, 0) + hn::Set(u, dropout.key + uint32_t(row) * Dropout::kRowStep);
  const auto threshold = hn::Set(u, dropout.threshold());
  const Vector scale = All(dropout.scale());
  ForLanes(size, [&](Lanes at) HWY_ATTR {
    auto bits = first + hn::Set(u, static_cast<uint32_t>(at.index));
    bits = (bits ^ hn::ShiftRight<16>(bits)) * hn::Set(u, Dropout::kMixer);
    bits = (bits ^ hn::ShiftRight<16>(bits)) * hn::Set(u, Dropout::kMixer);
    const auto dropped = hn::RebindMask(Tag(), hn::ShiftRight<8>(bits) < threshold);
    at.Store(hn::IfThenZeroElse(dropped, at.Load(x) * scale), y);
  });
}

// A row brought to mean 0 and variance 1.
struct Standardised {
  Standardised(const float* row, int64_t size, float epsilon) : x(row) {
    const auto count = static_cast<float>(size);
    mean = SumLanes(size, [&](Lanes at) HWY_ATTR { return at.Load(x); }) / count;
    const float squares = SumLanes(size, [&](Lanes at) HWY_ATTR {
      const Vector deviation = at.Load(x, mean) - All(mean);
      return deviation * deviation;
    });
    inverse_deviation = 1 / std::sqrt(squares / count + epsilon);
  }
  HWY_INLINE Vector At(Lanes at) const { return (at.Load(x) - All(mean)) * All(inverse_deviation); }

  const float* x;
  float mean;
  float inverse_deviation;
};

void Norm(const float* x, const float* weight, const float* bias, int64_t size, float epsilon,
          float* y) {
  const Standardised z(x, size, epsilon);
  ForLanes(size, [=](Lanes at) HWY_ATTR {
    at.Store(hn::MulAdd(z.At(at), at.Load(weight), at.Load(bias)), y);
  });
}

void NormBackward(const float* x, const float* weight, const float* dy, int64_t size, float epsilon,
                  float* dx, float* dweight) {
  const Standardised z(x, size, epsilon);
  const auto dz = [=](Lanes at) HWY_ATTR { return at.Load(dy) * at.Load(weight); };
  const auto count = static_cast<float>(size);
  const float mean = SumLanes(size, dz) / count;
  const float along = SumLanes(size, [=](Lanes at) HWY_ATTR { return dz(at) * z.At(at); }) / count;
  ForLanes(size, [=](Lanes at) HWY_ATTR {
    at.Store(at.Load(dy) * z.At(at), dweight);
    at.Store((dz(at) - All(mean) - z.At(at) * All(along)) * All(z.inverse_deviation), dx);
  });
}

void Softmax(float* x, int64_t size, float scale) {
  constexpr float kAbsent = -1e30F;
  Vector most = All(kAbsent);
  ForLanes(size, [&](Lanes at) HWY_ATTR { most = hn::Max(most, at.Load(x, kAbsent)); });
  most = hn::MaxOfLanes(Tag(), most);
  const float sum = SumLanes(size, [&](Lanes at) HWY_ATTR {
    const Vector power = ExpOrZero((at.Load(x, kAbsent) - most) * All(scale));
    at.Store(power, x);
    return power;
  });
  ForLanes(size, [=](Lanes at) HWY_ATTR { at.Store(at.Load(x) * All(1 / sum), x); });
}

void SoftmaxBackward(const float* y, int64_t size, float scale, float* d) {
  const float mean = SumLanes(size, [=](Lanes at) HWY_ATTR { return at.Load(y) * at.Load(d); });
  ForLanes(size, [=](Lanes at) HWY_ATTR {
    at.Store(FlushTiny((at.Load(d) - All(mean)) * at.Load(y) * All(scale)), d);
  });
}

float SumOfSquares(const float* x, int64_t size) {
  return SumLanes(size, [=](Lanes at) HWY_ATTR { return at.Load(x) * at.Load(x); });
}

HWY_INLINE Vector Towards(Vector x, Vector target, float share) {
  return hn::MulAdd(target - x, All(share), x);
}

void MoveTowards(float* x, const float* target, int64_t size, float share) {
  ForLanes(size,
           [=](Lanes at) HWY_ATTR { at.Store(Towards(at.Load(x), at.Load(target), share), x); });
}

void AddProduct(float* x, const float* a, const float* b, int64_t size, float scale) {
  ForLanes(size, [=](Lanes at) HWY_ATTR {
    at.Store(FlushTiny(hn::MulAdd(at.Load(a) * All(scale), at.Load(b), at.Load(x))), x);
  });
}

void AdamW(float* weight, const float* gradient, float* first, float* second, int64_t size,
           AdamStep step) {
  ForLanes(size, [=](Lanes at) HWY_ATTR {
    const Vector g = at.Load(gradient) * All(step.gradient_scale);
    const Vector m = FlushTiny(Towards(at.Load(first), g, 1 - step.beta1));
    const Vector v = FlushTiny(Towards(at.Load(second), g * g, 1 - step.beta2));
    const Vector root = hn::MulAdd(hn::Sqrt(v), All(step.second_correction), All(step.epsilon));
    at.Store(m, first);
    at.Store(v, second);
    at.Store(hn::NegMulAdd(m / root, All(step.step_size), at.Load(weight) * All(step.decay)),
             weight);
  });
}

}  // namespace

const RowFunctions* Functions() {
  static constexpr RowFunctions kFunctions = {
      AddRows,      Subtract, Multiply,        Rotate,       Drop,        Activate,   Norm,
      NormBackward, Softmax,  SoftmaxBackward, SumOfSquares, MoveTowards, AddProduct, AdamW};
  return &kFunctions;
}

}  // namespace noflip::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace noflip {

HWY_EXPORT(Functions);

const RowFunctions& BestRowFunctions() { return *HWY_DYNAMIC_DISPATCH(Functions)(); }

}  // namespace noflip
#endif
