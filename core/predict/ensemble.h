#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/predict/predictor.h"

namespace noflip {

// An output ensemble: the weighted sum of its members' probabilities. Labels go by name, and a
// member gives 0 to a label that it lacks. The members must have label probabilities, and must
// encode texts alike. Answers have neither a loss nor a list of the likeliest labels.
class Ensemble final : public Predictor {
 public:
  struct Member {
    PredictorPtr predictor;
    double weight = 1;
  };

  // Takes one member or more.
  explicit Ensemble(std::vector<Member> members);

  // Those of any member, sorted.
  const std::vector<std::string>& labels() const override { return labels_; }
  Encoding Encode(std::string_view text) const override {
    return members_[0].predictor->Encode(text);
  }
  absl::StatusOr<std::vector<Answer>> Run(std::span<const Encoding* const> texts,
                                          const AnswerOptions& options,
                                          const Yield& yield) const override;

 private:
  std::vector<Member> members_;
  std::vector<std::string> labels_;
  std::vector<std::vector<size_t>>
      places_;  // For each member's labels, their indices in `labels_`.
};

}  // namespace noflip
