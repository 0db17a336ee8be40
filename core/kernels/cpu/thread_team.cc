#include "core/kernels/cpu/thread_team.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <chrono>

namespace noflip {
namespace {

// Spans the gap between two operations of a model; waking a sleeper takes longer than most do.
constexpr std::chrono::microseconds kSpinTime(200);

// Returns once `value` is no longer `seen`.
void AwaitChange(const std::atomic<int>& value, int seen) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 128; ++i) {
      if (value.load() != seen) return;
      hwy::Pause();
    }
    std::this_thread::yield();  // Whoever it waits for may need this core.
  } while (std::chrono::steady_clock::now() < deadline);
  value.wait(seen);
}

}  // namespace

ThreadTeam::ThreadTeam(int threads) {
  try {
    for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { Work(); });
  } catch (...) {
    Stop();
    throw;
  }
}

ThreadTeam::~ThreadTeam() { Stop(); }

void ThreadTeam::Stop() {
  stopping_ = true;
  ++loops_started_;
  loops_started_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadTeam::Run(int64_t count, absl::FunctionRef<void(int64_t)> task) {
  std::unique_lock lock(caller_, std::defer_lock);
  int64_t done = 0;
  while (done < count && (count - done == 1 || workers_.empty() || !lock.try_lock())) task(done++);
  if (done == count) return;

  Loop loop{count, task};
  loop_ = &loop;
  unfinished_ = static_cast<int>(count - done);
  unclaimed_ = count - done;
  ++loops_started_;
  loops_started_.notify_all();
  TakeTasks();
  for (int left = unfinished_; left > 0; left = unfinished_) AwaitChange(unfinished_, left);
  loop_ = nullptr;
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void ThreadTeam::RunRanges(int64_t count, int64_t grain,
                           absl::FunctionRef<void(int64_t, int64_t)> task) {
  int64_t ranges = std::clamp<int64_t>(count / std::max<int64_t>(grain, 1), 1, 4 * threads());
  if (ranges > threads()) ranges -= ranges % threads();
  Run(ranges, [&](int64_t i) { task(count * i / ranges, count * (i + 1) / ranges); });
}

void ThreadTeam::TakeTasks() {
  for (int64_t left = unclaimed_; left > 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    try {
      loop_->task(loop_->count - left);
    } catch (...) {
      if (!loop_->failed.test_and_set()) loop_->failure = std::current_exception();
    }
    if (--unfinished_ == 0) unfinished_.notify_all();
    left = unclaimed_;
  }
}

void ThreadTeam::Work() {
  for (int seen = loops_started_; !stopping_; seen = loops_started_) {
    TakeTasks();
    AwaitChange(loops_started_, seen);
  }
}

}  // namespace noflip
