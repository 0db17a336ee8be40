#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <semaphore>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/serving/runtime.h"

namespace noflip {

// What a request needs before the batcher: its blend and its tokens. It spends neither on a request
// that the batcher has no room for, or that has expired. Thread-safe.
class Intake {
 public:
  using Abandoned = std::function<bool()>;  // That of Batcher::Request.

  static constexpr size_t kMostBlends = 8;
  static constexpr size_t kMostPreviews = Batcher::kMostRequests / 2;

  explicit Intake(Runtime& runtime) : runtime_(runtime) {}

  // A blend for a request that is not live. A held blend is outside the cache's budget, so requests
  // hold at most kMostBlends, and wait in order for more: let go of one before asking for the next.
  // RESOURCE_EXHAUSTED while kMostPreviews requests hold one or wait.
  absl::StatusOr<BlendPtr> Preview(const BlendKey& key, const Abandoned& abandoned);

  // Answers texts through the batcher, `request.blend` set and `request.texts` left to this.
  absl::StatusOr<std::vector<Answer>> AnswerInTurn(Batcher::Request request,
                                                   std::span<const std::string_view> texts);

 private:
  class Hold;

  absl::Status CheckWorthwhile(bool live, const Abandoned& abandoned);

  Runtime& runtime_;
  std::counting_semaphore<> long_requests_{2};  // Tokenising takes many times a text's memory.
  std::mutex mutex_;
  std::condition_variable moved_;
  std::map<std::string, int> holders_;  // By blend.
  size_t previews_ = 0;
  uint64_t next_ticket_ = 0;
  uint64_t next_served_ = 0;
};

}  // namespace noflip
