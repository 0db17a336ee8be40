#pragma once

#include "core/evaluate/advice.h"
#include "core/evaluate/dev_answers.h"

namespace noflip {

struct Diagnosis {
  v1::Explanation explanation;  // Its `next_command` is left for the caller to spell.
  Remedy remedy;
};

// Says why a text gets its answer, and what would bring the right one back. It changes nothing.
absl::StatusOr<Diagnosis> Explain(Registry& registry, PredictorCache& predictors,
                                  const DevEvaluator& evaluator, const v1::ExplainRequest& request);

}  // namespace noflip
