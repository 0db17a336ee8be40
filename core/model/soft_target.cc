#include "core/model/soft_target.h"

#include <algorithm>
#include <cmath>

namespace noflip {

std::vector<double> ProbabilitiesOf(std::span<const float> logits, double temperature) {
  const double most = std::ranges::max(logits);
  std::vector<double> shares;
  shares.reserve(logits.size());
  double sum = 0;
  for (const float logit : logits)
    sum += shares.emplace_back(std::exp((logit - most) / temperature));
  for (double& share : shares) share /= sum;
  return shares;
}

void AddSoftSlopes(std::span<const float> logits, const SoftTarget& target, double scale,
                   std::span<float> slopes) {
  constexpr double kNegligible = 1e-16;  // Less would lead to subnormal numbers, which are slow.
  if (target.logits.empty()) return;
  const std::vector<double> teacher = ProbabilitiesOf(target.logits, target.temperature);
  const std::vector<double> student =
      ProbabilitiesOf(logits.first(teacher.size()), target.temperature);
  for (size_t i = 0; i < teacher.size(); ++i) {
    const double gap = student[i] - teacher[i];
    if (std::abs(gap) < kNegligible) continue;
    slopes[i] += static_cast<float>(gap * scale * target.weight * target.temperature);
  }
}

}  // namespace noflip
