#include "core/base/worker.h"

namespace noflip {

Worker::Worker(size_t capacity)
    : capacity_(capacity), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

bool Worker::Post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (tasks_.size() >= capacity_) return false;
  tasks_.push_back(std::move(task));
  posted_.notify_one();
  return true;
}

void Worker::Run(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, stop, [this] { return !tasks_.empty(); });
    if (stop.stop_requested()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    busy_ = true;
    task();
    busy_ = false;
  }
}

}  // namespace noflip
