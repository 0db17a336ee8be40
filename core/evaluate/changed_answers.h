#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"

// Finds the texts that get another answer when one release takes the place of another.

namespace noflip {

struct AnswerPairs {
  std::vector<Answer> before;  // Under the names that the later release has for their labels.
  std::vector<Answer> after;
  double min_score = 0;

  // Whether a caller would act on the two differently.
  bool Differ(size_t text) const;
};

// Two that differ only in their adjustments share one pass over the texts.
absl::StatusOr<AnswerPairs> AnswerBeforeAndAfter(PredictorCache& predictors, const Servable& before,
                                                 const Servable& after,
                                                 std::span<const std::string_view> texts,
                                                 const ProgressCallback& progress);

v1::TrafficChange CountChanged(const AnswerPairs& answers);

}  // namespace noflip
