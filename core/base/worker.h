#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <thread>

#include "absl/synchronization/mutex.h"

namespace noflip {

// A background thread that runs tasks in order, so that their callers need not wait. Thread-safe.
// The destructor waits for the running task and drops the queued ones.
class Worker {
 public:
  explicit Worker(size_t capacity);
  ~Worker();

  // Returns false, and drops the task, if `capacity` tasks are already waiting.
  bool Post(std::function<void()> task);

  bool busy() const { return busy_; }

 private:
  void Run();

  const size_t capacity_;
  std::atomic<bool> busy_ = false;
  absl::Mutex mutex_;
  absl::CondVar changed_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;  // Declared last, so that it is joined before the rest is destroyed.
};

}  // namespace noflip
