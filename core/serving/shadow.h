#pragma once

#include <span>
#include <string_view>

#include "core/predict/batcher.h"
#include "core/serving/live_models.h"

namespace noflip {

// Runs a share of live texts on old and on the pending update, and counts where they disagree with
// the live answer. It gives way to requests, and drops what it cannot keep up with. Thread-safe.
class Shadow {
 public:
  // It refers to all three arguments.
  Shadow(PredictorCache& predictors, Batcher& batcher, Observer& observer)
      : predictors_(predictors), batcher_(batcher), observer_(observer) {}

  // Queues a random share of the texts, and returns at once.
  void Sample(const LiveModel& live, std::span<const std::string_view> texts,
              std::span<const Answer> answers);

 private:
  struct Sampled;

  void Compare(const Sampled& sampled, std::string_view against, const WeightsKey& key);

  PredictorCache& predictors_;
  Batcher& batcher_;
  Observer& observer_;
  Worker worker_{256};
};

}  // namespace noflip
