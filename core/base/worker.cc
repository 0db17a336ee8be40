#include "core/base/worker.h"

namespace noflip {

Worker::Worker(size_t capacity) : capacity_(capacity), thread_([this] { Run(); }) {}

Worker::~Worker() {
  const absl::MutexLock lock(mutex_);
  stopping_ = true;
  changed_.Signal();
}

bool Worker::Post(std::function<void()> task) {
  const absl::MutexLock lock(mutex_);
  if (tasks_.size() >= capacity_) return false;
  tasks_.push_back(std::move(task));
  changed_.Signal();
  return true;
}

void Worker::Run() {
  while (true) {
    absl::ReleasableMutexLock lock(mutex_);
    while (tasks_.empty() && !stopping_) changed_.Wait(&mutex_);
    if (stopping_) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.Release();
    busy_ = true;
    task();
    busy_ = false;
  }
}

}  // namespace noflip
