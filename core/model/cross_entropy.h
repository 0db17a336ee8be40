#pragma once

#include <cstddef>
#include <span>

namespace noflip {

// A choice's probability is exp(its logit - this).
double LogSumExp(std::span<const float> logits);

// Returns the cross-entropy of `logits` against the choice at `target`, and replaces them with its
// gradient times `scale`.
double CrossEntropy(std::span<float> logits, size_t target, double scale);

}  // namespace noflip
