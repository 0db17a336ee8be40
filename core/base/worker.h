#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace noflip {

// A thread that runs tasks in order, off their callers' path. Thread-safe. Destruction waits for
// the running task and drops the rest.
class Worker {
 public:
  explicit Worker(size_t capacity);

  // False, and the task is dropped, when `capacity` tasks are already waiting.
  bool Post(std::function<void()> task);

  bool busy() const { return busy_; }

 private:
  void Run(const std::stop_token& stop);

  const size_t capacity_;
  std::atomic<bool> busy_ = false;
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace noflip
