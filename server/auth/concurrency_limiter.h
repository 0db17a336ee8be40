#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace noflip {

// Bounds the threads and memory of one kind of call, so that no kind can crowd out another. It must
// outlive its permits. Thread-safe. Every refusal is RESOURCE_EXHAUSTED.
class ConcurrencyLimiter {
 public:
  struct Limits {
    std::string_view name;  // The `lane` label of noflip_requests_in_flight.
    int calls;              // Calls that hold a permit, whether they run or wait.
    int running;
    // Calls that are reading a message. A message's size is known only once it has arrived, so this
    // count is what bounds the memory of messages in transit.
    size_t receiving;
    // The memory of the messages that have arrived: room for a few of the largest requests.
    size_t bytes = 256 << 20;

    // How long a call waits for room. An overloaded server should refuse soon, not queue.
    absl::Duration max_wait = absl::Seconds(2);
    // A read that takes this long is cancelled if another call is waiting to read. The largest
    // message arrives in this time at 45 Mbit/s.
    absl::Duration stalled_after = absl::Seconds(3);
    // A read that takes this long is cancelled if a new call finds no permit. This is more lenient,
    // because an upload may pause between two messages.
    absl::Duration idle_after = absl::Seconds(10);
  };

  // One call's share of the limits, which its destructor gives back. One thread uses it at a time.
  class Permit {
   public:
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit();

    // Runs `read` once few enough other calls are reading. If the read stalls while others wait,
    // another thread calls `cancel`, which must end the read and must not use the limiter.
    absl::Status Receive(absl::FunctionRef<absl::Status()> read, std::function<void()> cancel);
    // Replaces the amount of memory that the call holds. A small amount is never refused.
    absl::Status ReserveMemory(size_t bytes);
    // Waits until the call may run, or is abandoned. Once it runs, this returns at once.
    absl::Status WaitToRun(absl::FunctionRef<bool()> abandoned);

   private:
    friend class ConcurrencyLimiter;
    explicit Permit(ConcurrencyLimiter& limiter) : limiter_(limiter) {}

    ConcurrencyLimiter& limiter_;
    size_t bytes_ = 0;
    bool running_ = false;
  };

  explicit ConcurrencyLimiter(const Limits& limits) : limits_(limits) {}

  absl::StatusOr<std::unique_ptr<Permit>> Acquire();

  std::string_view name() const { return limits_.name; }
  int calls() const;

 private:
  struct Receiver {
    std::chrono::steady_clock::time_point since;
    std::function<void()> cancel;  // Null once it has been called.
  };

  bool CanAdmit() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return calls_ < limits_.calls; }
  bool CanRun() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return running_ < limits_.running; }
  bool CanReceive() const ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return receivers_.size() < limits_.receiving;
  }
  // Cancels the reads that have taken `stalled_for` or longer, and returns whether there were any.
  bool CancelReceivers(absl::Duration stalled_for) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Exhausted(std::string_view limit) const;

  const Limits limits_;
  mutable absl::Mutex mutex_;
  int calls_ ABSL_GUARDED_BY(mutex_) = 0;
  int running_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<Receiver> receivers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace noflip
