#pragma once

#include <memory>
#include <string>

#include "core/predict/adjusted_predictor.h"
#include "core/predict/shared_cache.h"
#include "core/predict/weights_key.h"
#include "core/store/blobs.h"
#include "core/store/rows.h"

namespace noflip {

// Fits a key's adjustments to its weights. That takes a pass over a sample of rows, so the results
// are kept, apart from the weights, which are far larger. Thread-safe.
class AdjustmentCache {
 public:
  // It refers to the blobs.
  explicit AdjustmentCache(Blobs& blobs) : blobs_(blobs) {}

  // `model` is the predictor of the key without its adjustments.
  absl::StatusOr<std::shared_ptr<const AdjustedPredictor>> Adjust(const PredictorPtr& model,
                                                                  const WeightsKey& key);

 private:
  static constexpr size_t kBudgetBytes = 64 << 20;

  // Up to `most` evenly spaced rows of a blob, without those that have the label `except`.
  absl::StatusOr<std::shared_ptr<const Rows>> Sample(const std::string& blob, size_t most,
                                                     const std::string& except);
  absl::StatusOr<Scope> FitScope(const Predictor& model, const Adjustments& adjustments);
  absl::StatusOr<Fixes> FitFixes(const Predictor& model, const WeightsKey& key, const Scope& scope);

  Blobs& blobs_;
  SharedCache<Rows> samples_{kBudgetBytes};
  SharedCache<ReferenceStates> references_{kBudgetBytes};
  SharedCache<Scope> scopes_{kBudgetBytes};
  SharedCache<Fixes> fixes_{kBudgetBytes};
  SharedCache<AdjustedPredictor> predictors_{0};  // Requests that share one are batched together.
};

}  // namespace noflip
