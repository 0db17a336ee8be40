#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace noflip {

// Threads that share out the tasks of one loop at a time. Between loops they spin for a fraction
// of a millisecond, then sleep. Thread-safe.
class ThreadTeam {
 public:
  // `threads` counts the caller.
  explicit ThreadTeam(int threads);
  ~ThreadTeam();

  int64_t threads() const { return std::ssize(workers_) + 1; }

  // Calls task(0) to task(count - 1), returns when all are done, and rethrows what one threw. The
  // caller takes part; while the team is on another caller's loop, it works alone.
  void Run(int64_t count, absl::FunctionRef<void(int64_t)> task);

  // Splits 0 to `count` into ranges of about `grain` or more, and calls task(begin, end) on each.
  void RunRanges(int64_t count, int64_t grain, absl::FunctionRef<void(int64_t, int64_t)> task);

 private:
  struct Loop {
    int64_t count;
    absl::FunctionRef<void(int64_t)> task;
    std::atomic_flag failed;
    std::exception_ptr failure;
  };

  void Work();
  void TakeTasks();
  void Stop();

  std::mutex caller_;
  Loop* loop_ = nullptr;  // Valid for whoever has claimed one of its tasks and not finished it.
  alignas(64) std::atomic<int64_t> unclaimed_ = 0;
  std::atomic<int> loops_started_ = 0;
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<int> unfinished_ = 0;
  std::vector<std::thread> workers_;
};

}  // namespace noflip
