#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/flips/answer_table.h"
#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"

// Passes of stored weights over rows, on the caller's thread.
namespace noflip {

absl::StatusOr<std::vector<Answer>> AnswerTexts(PredictorCache& predictors, const WeightsKey& key,
                                                std::span<const std::string_view> texts,
                                                const ProgressCallback& progress = {});

// The answers to labelled rows, with their losses.
absl::StatusOr<std::vector<Answer>> AnswerWithLosses(const Predictor& predictor,
                                                     std::span<const v1::Row> rows,
                                                     const ProgressCallback& progress);

// The answers of `old_key`, and those of each of `keys`, which come by rising alpha.
absl::StatusOr<AnswerTable> AnswerRows(PredictorCache& predictors, const WeightsKey& old_key,
                                       std::span<const WeightsKey> keys,
                                       std::span<const v1::Row> rows,
                                       const ProgressCallback& progress = {});

// The answers of `target`, and those of `old` under the names that `target` has for their labels.
absl::StatusOr<AnswerTable> AnswerAgainst(PredictorCache& predictors, const Servable& target,
                                          const WeightsKey& old, std::span<const v1::Row> rows,
                                          const ProgressCallback& progress);

}  // namespace noflip
