#include "core/serving/preview_limiter.h"

namespace noflip {

absl::StatusOr<PredictorPtr> PreviewLimiter::Acquire(const WeightsKey& key,
                                                     const Batcher::Abandoned& abandoned) {
  RETURN_IF_ERROR(Enter(key.content_id()));
  const std::shared_ptr<PredictorPtr> held(new PredictorPtr,
                                           [this, id = key.content_id()](PredictorPtr* predictor) {
                                             delete predictor;
                                             Leave(id);
                                           });
  RETURN_IF_ERROR(batcher_.CheckAdmissible(/*live=*/false, abandoned));
  ASSIGN_OR_RETURN(*held, predictors_.Get(key));
  return PredictorPtr(held, held->get());
}

absl::Status PreviewLimiter::Enter(const std::string& id) {
  const absl::MutexLock lock(mutex_);
  if (requests_ >= kMaxRequests) {
    return absl::ResourceExhaustedError(
        "too many requests for other weights than the live ones are waiting; retry after a pause");
  }
  ++requests_;
  const uint64_t ticket = next_ticket_++;
  while (ticket != next_served_ || (holders_.size() >= kMaxPredictors && !holders_.contains(id)))
    moved_.Wait(&mutex_);
  ++next_served_;
  ++holders_[id];
  moved_.SignalAll();
  return absl::OkStatus();
}

void PreviewLimiter::Leave(const std::string& id) {
  const absl::MutexLock lock(mutex_);
  --requests_;
  if (--holders_[id] > 0) return;
  holders_.erase(id);
  moved_.SignalAll();
}

}  // namespace noflip
