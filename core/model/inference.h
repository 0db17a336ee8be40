#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/kernels/kernels.h"
#include "core/model/encoder.h"
#include "core/weights/blend.h"

namespace noflip {

// Blends the weights into the device's layout for inference, except the embedding tables, whose
// rows are blended as they are looked up. The result refers to both arguments. Takes BlendedWeights
// or PlaneWeights.
template <typename Mixed>
Parameters PrepareForInference(const Mixed& weights, const Kernels& kernels);

// A classifier's logits for `texts`, one text after the other, from a single pass.
std::vector<float> InferLogits(const Parameters& parameters, std::span<const Encoding* const> texts,
                               const Kernels& kernels, const std::function<void()>& yield);

}  // namespace noflip
