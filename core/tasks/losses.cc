#include "core/tasks/losses.h"

#include <algorithm>
#include <cmath>

namespace noflip {
namespace {

// A smaller derivative counts as 0, since it would lead to subnormal numbers, which are slow.
constexpr double kNegligible = 1e-16;

std::vector<double> Softmax(std::span<const float> logits, double temperature) {
  const double most = std::ranges::max(logits);
  std::vector<double> shares;
  shares.reserve(logits.size());
  double sum = 0;
  for (const float logit : logits)
    sum += shares.emplace_back(std::exp((logit - most) / temperature));
  for (double& share : shares) share /= sum;
  return shares;
}

}  // namespace

double LogSumExp(std::span<const float> logits) {
  const double most = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - most);
  return most + std::log(sum);
}

double CrossEntropy(std::span<float> logits, size_t target, double scale) {
  const double total = LogSumExp(logits);
  const double loss = total - logits[target];
  for (size_t i = 0; i < logits.size(); ++i) {
    const double derivative = std::exp(logits[i] - total) - (i == target ? 1 : 0);
    logits[i] = std::abs(derivative) < kNegligible ? 0 : static_cast<float>(derivative * scale);
  }
  return loss;
}

void AddDistillationGradient(std::span<const float> logits, const SoftLabels& teacher, double scale,
                             std::span<float> gradient) {
  if (teacher.logits.empty()) return;
  const std::vector<double> wanted = Softmax(teacher.logits, teacher.temperature);
  const std::vector<double> given = Softmax(logits.first(wanted.size()), teacher.temperature);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const double gap = given[i] - wanted[i];
    if (std::abs(gap) < kNegligible) continue;
    gradient[i] += static_cast<float>(gap * scale * teacher.weight * teacher.temperature);
  }
}

}  // namespace noflip
