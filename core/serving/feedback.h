#pragma once

#include "core/serving/live_models.h"
#include "core/serving/preview_limiter.h"
#include "noflip/v1/prediction.pb.h"

namespace noflip {

// Answers SendFeedback. Thread-safe.
class FeedbackHandler {
 public:
  // It refers to all its arguments.
  FeedbackHandler(Registry& registry, LiveModels& live, PreviewLimiter& previews, Batcher& batcher,
                  Observer& observer)
      : registry_(registry),
        live_(live),
        previews_(previews),
        batcher_(batcher),
        observer_(observer) {}

  // Runs the rows on the release that answered and on its old, counts the flips, and keeps the
  // rows. A retry counts nothing twice.
  absl::StatusOr<v1::SendFeedbackResponse> Send(const Call& call,
                                                const v1::SendFeedbackRequest& request,
                                                const Batcher::Abandoned& abandoned);

 private:
  Registry& registry_;
  LiveModels& live_;
  PreviewLimiter& previews_;
  Batcher& batcher_;
  Observer& observer_;
};

}  // namespace noflip
