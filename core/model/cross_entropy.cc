#include "core/model/cross_entropy.h"

#include <algorithm>
#include <cmath>

namespace noflip {

double LogSumExp(std::span<const float> logits) {
  const double most = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - most);
  return most + std::log(sum);
}

double CrossEntropy(std::span<float> logits, size_t target, double scale) {
  constexpr double kNegligible = 1e-16;  // Less would lead to subnormal numbers, which are slow.
  const double total = LogSumExp(logits);
  const double loss = total - logits[target];
  for (size_t i = 0; i < logits.size(); ++i) {
    const double slope = std::exp(logits[i] - total) - (i == target ? 1 : 0);
    logits[i] = std::abs(slope) < kNegligible ? 0 : static_cast<float>(slope * scale);
  }
  return loss;
}

}  // namespace noflip
