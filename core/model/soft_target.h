#pragma once

#include <span>
#include <vector>

namespace noflip {

// What a teacher says of one text, about as many first labels as it has logits.
struct SoftTarget {
  std::vector<float> logits;  // Empty where there is no teacher.
  double weight = 1;
  double temperature = 1;
};

// Adds to `slopes` the gradient, by `logits`, of scale * weight * T^2 * KL(teacher, student). Both
// distributions are over the teacher's labels, at temperature T.
void AddSoftSlopes(std::span<const float> logits, const SoftTarget& target, double scale,
                   std::span<float> slopes);

// The softmax of logits / temperature.
std::vector<double> ProbabilitiesOf(std::span<const float> logits, double temperature = 1);

}  // namespace noflip
