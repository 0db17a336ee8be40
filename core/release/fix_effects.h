#pragma once

#include <optional>

#include "core/evaluate/dev_answers.h"

namespace noflip {

// Measures what going from `before` to `after`, which differ only in their fixes, does to dev rows
// and to the latest kept texts, and writes that into `release`. Returns the dev answers to store
// with it, if it has dev rows.
absl::StatusOr<std::optional<AnswerTable>> MeasureFix(Registry& registry,
                                                      PredictorCache& predictors,
                                                      const DevEvaluator& evaluator,
                                                      const Servable& before, const Servable& after,
                                                      v1::Release& release);

}  // namespace noflip
