#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace noflip {

// The probability of a choice is exp(its logit - LogSumExp(logits)).
double LogSumExp(std::span<const float> logits);

// Returns the cross-entropy of `logits` against the choice at `target`, and replaces them with its
// gradient times `scale`.
double CrossEntropy(std::span<float> logits, size_t target, double scale);

// A teacher's logits for one text. They are for the student's first labels, if it has more.
struct SoftLabels {
  std::vector<float> logits;  // Empty where there is no teacher.
  double weight = 1;
  double temperature = 1;
};

// Adds to `gradient` the gradient of scale * weight * T^2 * KL(teacher, student) by the student's
// `logits`. Both distributions are over the teacher's labels, at the temperature T.
void AddDistillationGradient(std::span<const float> logits, const SoftLabels& teacher, double scale,
                             std::span<float> gradient);

}  // namespace noflip
