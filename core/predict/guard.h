#pragma once

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/checkpoint/head_rows.h"
#include "core/predict/predictor.h"

namespace noflip {

struct GuardSettings {
  double bonus = 0;  // In logits.
  // The label that gets the bonus for an earlier answer, where that has another name. "" gets none.
  Renames renames;
  double min_score = 0;  // Below this, callers take an answer as an abstention.
};

// The rule by which a classifier keeps an earlier model's answer: that answer wins if its logit is
// within the bonus of the highest. A label that the earlier model lacks is never held back.
//
// The kept answer gets only as much of the bonus as it needs to win, and to reach `min_score` if it
// did so before. So scores stay probabilities, and do not jump where the earlier model starts to
// run. The functions take answers that have their probabilities.
class Guard {
 public:
  // It refers to `labels`.
  Guard(const std::vector<std::string>& labels, const std::vector<std::string>& earlier_labels,
        const GuardSettings& settings);

  // Whether any earlier answer could change this one. If not, the earlier model need not run.
  bool MayChange(const Answer& answer) const;

  // Applies the rule to an answer for which MayChange is true. `truth` is for its loss.
  void Apply(const Answer& earlier, std::string_view truth, Answer& answer) const;

 private:
  // What `label`'s probability must be multiplied up to, for it to be the answer with at least
  // `score`.
  // Unset if it is that already, or if the bonus is too small.
  std::optional<float> Raised(const Answer& answer, size_t label, double score) const;

  const std::vector<std::string>& labels_;
  const double max_factor_;  // By which the bonus can multiply a label's odds.
  const double min_score_;
  absl::flat_hash_map<std::string, size_t>
      targets_;                                  // The label that each earlier answer supports.
  absl::flat_hash_set<std::string_view> known_;  // The labels that the earlier model has too.
};

// A classifier whose unsure answers are put to the predictor that was served before it. That may
// have another encoder, and a guard of its own.
class GuardedPredictor final : public Predictor {
 public:
  GuardedPredictor(PredictorPtr model, PredictorPtr earlier, const GuardSettings& settings)
      : model_(std::move(model)),
        earlier_(std::move(earlier)),
        guard_(model_->labels(), earlier_->labels(), settings) {}

  const std::vector<std::string>& labels() const override { return model_->labels(); }
  size_t bytes() const override { return model_->bytes() + earlier_->bytes(); }
  Encoding Encode(std::string_view text) const override;
  absl::StatusOr<std::vector<Answer>> Run(std::span<const Encoding* const> texts,
                                          const AnswerOptions& options,
                                          const Yield& yield) const override;

 private:
  const PredictorPtr model_;
  const PredictorPtr earlier_;
  const Guard guard_;
};

}  // namespace noflip
