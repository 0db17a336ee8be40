#pragma once

#include <map>
#include <string>

#include "core/predict/batcher.h"
#include "core/predict/predictor_cache.h"

namespace noflip {

// Bounds the memory of requests for other weights than the live ones. A predictor that a request
// holds is outside the cache's budget, so requests may hold only a few different ones at once, and
// wait in order for more. Thread-safe.
class PreviewLimiter {
 public:
  static constexpr size_t kMaxPredictors = 8;
  static constexpr size_t kMaxRequests = Batcher::kMaxQueuedRequests / 2;

  // It refers to both arguments.
  PreviewLimiter(PredictorCache& predictors, Batcher& batcher)
      : predictors_(predictors), batcher_(batcher) {}

  // Let go of one predictor before asking for the next, or requests could wait for each other. It
  // builds none for a request that the batcher would refuse, and gives RESOURCE_EXHAUSTED while
  // kMaxRequests hold one or wait.
  absl::StatusOr<PredictorPtr> Acquire(const WeightsKey& key, const Batcher::Abandoned& abandoned);

 private:
  absl::Status Enter(const std::string& id);
  void Leave(const std::string& id);

  PredictorCache& predictors_;
  Batcher& batcher_;
  absl::Mutex mutex_;
  absl::CondVar moved_;
  std::map<std::string, int> holders_ ABSL_GUARDED_BY(mutex_);  // By the id of the weights.
  size_t requests_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t next_ticket_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t next_served_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace noflip
