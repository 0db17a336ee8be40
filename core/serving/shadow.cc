#include "core/serving/shadow.h"

#include <random>

namespace noflip {
namespace {

constexpr size_t kMaxSampledBytes = 256 << 10;

bool Draw(double share) {
  thread_local std::minstd_rand generator(std::random_device{}());
  return std::bernoulli_distribution(share)(generator);
}

}  // namespace

struct Shadow::Sampled {
  std::string model;
  double min_score = 0;
  std::vector<std::string> texts;
  std::vector<Answer> answers;
};

void Shadow::Sample(const LiveModel& live, std::span<const std::string_view> texts,
                    std::span<const Answer> answers) {
  if (live.model.shadow_share() == 0 || (!live.old && !live.candidate)) return;
  Sampled sampled{live.model.name(), live.model.min_score()};
  size_t bytes = 0;
  int dropped = 0;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (!Draw(live.model.shadow_share())) continue;
    bytes += texts[i].size();
    if (bytes > kMaxSampledBytes) {
      ++dropped;
      continue;
    }
    sampled.texts.emplace_back(texts[i]);
    sampled.answers.push_back({answers[i].label, answers[i].score});
  }
  const int rows = static_cast<int>(sampled.texts.size());
  if (rows > 0 && !worker_.Post([this, sampled = std::move(sampled), old = live.old,
                                 candidate = live.candidate] {
        if (old) Compare(sampled, "old", *old);
        if (candidate) Compare(sampled, "candidate", *candidate);
      })) {
    dropped += rows;
  }
  if (dropped > 0) observer_.OnShadowDropped(live.model.name(), dropped);
}

void Shadow::Compare(const Sampled& sampled, std::string_view against, const WeightsKey& key) {
  const std::vector<std::string_view> texts(sampled.texts.begin(), sampled.texts.end());
  const auto answers = CatchExceptions([&]() -> absl::StatusOr<std::vector<Answer>> {
    ASSIGN_OR_RETURN(const PredictorPtr predictor, predictors_.Get(key));
    batcher_.YieldToRequests();
    return predictor->Predict(texts, {}, {.yield = batcher_.yield()});
  });
  const int rows = static_cast<int>(texts.size());
  if (!answers.ok()) {
    observer_.OnShadowDropped(sampled.model, rows);
    return;
  }
  // What a caller acts on: the label, or nothing for an abstention.
  const auto outcome = [&](const Answer& answer) {
    return answer.score < sampled.min_score ? std::string_view() : answer.label;
  };
  int disagreements = 0;
  for (int i = 0; i < rows; ++i) {
    if (outcome(sampled.answers[i]) != outcome((*answers)[i])) ++disagreements;
  }
  observer_.OnShadow(sampled.model, against, rows, disagreements);
}

}  // namespace noflip
