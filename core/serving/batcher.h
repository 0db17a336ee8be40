#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "core/base/observer.h"
#include "core/model/blend.h"

namespace noflip {

// Runs the texts of concurrent requests together, on one thread. It never waits to fill a batch: a
// batch is what came in while the last one ran, up to a budget of tokens. A large request goes to
// the back of the queue after each batch, so it cannot hold up small ones. Thread-safe.
class Batcher {
 public:
  static constexpr size_t kBatchTokens = 512;
  static constexpr size_t kMostRequests = 512;
  static constexpr size_t kMostTokens = 131'072;

  struct Request {
    const Blend* blend = nullptr;
    std::span<const Encoding> texts;
    int top_k = 0;
    bool live = false;
    // Asked before each of its batches: true once the caller has stopped waiting. May be empty.
    std::function<bool()> abandoned;
  };

  explicit Batcher(Observer& observer);

  // The longest that a new request may expect to wait for its first batch. Unbounded until set.
  void LimitWait(std::chrono::duration<double> most);

  // RESOURCE_EXHAUSTED while kMostRequests or kMostTokens are waiting, or more than two batches
  // that would take longer than the limit at the recent pace. What is not live gets half of each.
  absl::Status CheckRoom(bool live);

  // Refuses as CheckRoom does. A request fails only through its own texts, never through others'.
  absl::StatusOr<std::vector<Answer>> Run(const Request& request);

  // For background work to call between operations. Returns when no request is waiting or running.
  // So that a busy server still makes progress, 100 ms of waiting earn 10 ms of none.
  void Yield();

 private:
  struct Waiting {
    const Request* request;
    std::chrono::steady_clock::time_point since;
    size_t tokens_left = 0;
    std::vector<Answer> answers;
    absl::Status status;
    bool done = false;
    std::condition_variable finished;
  };
  struct Share {
    Waiting* waiting;
    size_t texts;
    size_t tokens;
  };

  absl::Status CheckRoomLocked(bool live) const;
  void Serve(const std::stop_token& stop);
  std::vector<Share> TakeBatch();
  void Compute(std::span<const Share> batch);
  void NotePace(std::span<const Share> batch, std::chrono::duration<double> took);
  void Finish(Waiting& waiting);

  Observer& observer_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::condition_variable idle_;
  std::list<Waiting*> queue_;
  size_t requests_ = 0;  // Waiting or running.
  size_t tokens_ = 0;
  size_t tokens_ahead_ = 0;  // Those that a new request would wait for: up to a batch of each.
  std::chrono::duration<double> most_wait_ = std::chrono::duration<double>::max();
  std::array<double, 5> paces_{};  // Seconds a token, in the latest large batches.
  double pace_ = 0;                // Their median, which one stall does not move.
  std::chrono::steady_clock::time_point unhindered_until_;
  std::jthread thread_;
};

}  // namespace noflip
