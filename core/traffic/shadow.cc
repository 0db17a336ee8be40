#include "core/traffic/shadow.h"

#include <random>

#include "core/evaluate/answers.h"

namespace noflip {
namespace {

constexpr size_t kMostTaskBytes = 256 << 10;

bool Draw(double share) {
  thread_local std::minstd_rand generator(std::random_device{}());
  return std::bernoulli_distribution(share)(generator);
}

}  // namespace

struct Shadow::Task {
  std::string model;
  double min_score = 0;
  std::vector<std::string> texts;
  std::vector<Answer> answers;
};

void Shadow::Sample(const LiveModel& live, std::span<const std::string_view> texts,
                    std::span<const Answer> answers) {
  if (live.model.shadow_share() == 0 || (!live.old && !live.candidate)) return;
  Task task{live.model.name(), live.model.min_score()};
  size_t bytes = 0;
  int dropped = 0;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (!Draw(live.model.shadow_share())) continue;
    bytes += texts[i].size();
    if (bytes > kMostTaskBytes) {
      ++dropped;
      continue;
    }
    task.texts.emplace_back(texts[i]);
    task.answers.push_back({answers[i].label, answers[i].score});
  }
  const int rows = static_cast<int>(task.texts.size());
  if (rows > 0 &&
      !worker_.Post([this, task = std::move(task), old = live.old, candidate = live.candidate] {
        if (old) Compare(task, "old", *old);
        if (candidate) Compare(task, "candidate", *candidate);
      })) {
    dropped += rows;
  }
  if (dropped > 0) runtime_.observer.OnShadowDropped(live.model.name(), dropped);
}

void Shadow::Compare(const Task& task, std::string_view against, const BlendKey& key) {
  const std::vector<std::string_view> texts(task.texts.begin(), task.texts.end());
  const auto answers = CatchExceptions([&]() -> absl::StatusOr<std::vector<Answer>> {
    ASSIGN_OR_RETURN(const BlendPtr blend, runtime_.blends.Get(key));
    runtime_.batcher.Yield();
    return AnswerTexts(*blend, texts, {.yield = [this] { runtime_.batcher.Yield(); }});
  });
  const int rows = static_cast<int>(texts.size());
  if (!answers.ok()) {
    runtime_.observer.OnShadowDropped(task.model, rows);
    return;
  }
  // What a caller acts on: the label, or nothing for an abstention.
  const auto outcome = [&](const Answer& answer) {
    return answer.score < task.min_score ? std::string_view() : answer.label;
  };
  int disagreements = 0;
  for (int i = 0; i < rows; ++i) {
    if (outcome(task.answers[i]) != outcome((*answers)[i])) ++disagreements;
  }
  runtime_.observer.OnShadow(task.model, against, rows, disagreements);
}

}  // namespace noflip
