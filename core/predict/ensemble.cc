#include "core/predict/ensemble.h"

#include <algorithm>
#include <set>

#include "core/base/status.h"

namespace noflip {

Ensemble::Ensemble(std::vector<Member> members) : members_(std::move(members)) {
  std::set<std::string> labels;
  for (const Member& member : members_)
    labels.insert(member.predictor->labels().begin(), member.predictor->labels().end());
  labels_.assign(labels.begin(), labels.end());
  for (const Member& member : members_) {
    std::vector<size_t>& places = places_.emplace_back();
    for (const std::string& label : member.predictor->labels())
      places.push_back(std::ranges::lower_bound(labels_, label) - labels_.begin());
  }
}

absl::StatusOr<std::vector<Answer>> Ensemble::Run(std::span<const Encoding* const> texts,
                                                  const AnswerOptions& options,
                                                  const Yield& yield) const {
  constexpr auto kProbabilities = AnswerOptions::Distribution::kProbabilities;
  std::vector<Answer> answers(texts.size(), {.distribution = std::vector<float>(labels_.size())});
  for (size_t i = 0; i < members_.size(); ++i) {
    ASSIGN_OR_RETURN(const std::vector<Answer> own,
                     members_[i].predictor->Run(texts, {.distribution = kProbabilities}, yield));
    for (size_t text = 0; text < texts.size(); ++text) {
      answers[text].truncated |= own[text].truncated;
      for (size_t label = 0; label < places_[i].size(); ++label) {
        answers[text].distribution[places_[i][label]] +=
            static_cast<float>(members_[i].weight * own[text].distribution[label]);
      }
    }
  }
  for (Answer& answer : answers) {
    const auto best = std::ranges::max_element(answer.distribution);
    answer.label = labels_[best - answer.distribution.begin()];
    answer.score = *best;
    if (options.distribution != kProbabilities) answer.distribution = std::vector<float>();
  }
  return answers;
}

}  // namespace noflip
