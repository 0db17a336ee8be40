#include "core/model/classifier.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace noflip {
namespace {

// A label's probability is exp(its logit - this).
double LogSumExp(std::span<const float> logits) {
  const double most = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - most);
  return most + std::log(sum);
}

}  // namespace

Value ClassifierLogits(const Parameters& parameters, const PackedTexts& texts, Tape& tape) {
  const Config& config = parameters.config;
  Value x = RunEncoder(parameters, texts, Tokens::kFirstOfEachText, tape);
  if (config.like_roberta()) x = tape.Drop(x, config.head_dropout);
  x = tape.Activate(parameters.Linear(tape, "head.dense", x),
                    config.family == Family::kDistilBert ? Activation::kRelu : Activation::kTanh);
  return parameters.Linear(tape, "head.out", tape.Drop(x, config.head_dropout));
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

std::optional<float> LabelLoss(std::span<const float> logits, std::span<const std::string> labels,
                               std::string_view truth) {
  const auto found = std::ranges::find(labels, truth);
  if (found == labels.end()) return std::nullopt;
  return static_cast<float>(LogSumExp(logits) - logits[found - labels.begin()]);
}

Answer DecodeLabel(std::span<const float> logits, std::span<const std::string> labels, int top_k) {
  const int64_t listed = std::clamp<int64_t>(top_k, 0, std::ssize(logits));
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + std::max<int64_t>(listed, 1), {},
                            [&](size_t i) { return std::pair(-logits[i], i); });
  const double total = LogSumExp(logits);
  const auto score = [&](size_t i) { return static_cast<float>(std::exp(logits[i] - total)); };
  Answer answer{.label = labels[order[0]], .score = score(order[0])};
  for (const size_t i : std::span(order).first(listed)) answer.top.push_back({labels[i], score(i)});
  return answer;
}

}  // namespace noflip
