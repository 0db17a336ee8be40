#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "core/backend/device_tensor.h"

namespace noflip {

// Keeps freed buffers for reuse, since touching fresh memory costs more than most kernels do.
// Thread-safe. Make it with make_shared: buffers keep their pool alive.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  // Holds at most `max_idle_bytes` that nobody uses, and frees the longest idle first.
  explicit BufferPool(size_t max_idle_bytes) : max_idle_bytes_(max_idle_bytes) {}

  // Uninitialised, and aligned to a cache line. Throws std::bad_alloc.
  DeviceTensor Allocate(int64_t rows, int64_t columns);

  size_t idle_bytes() const;

 private:
  struct Release {
    size_t bytes;
    void operator()(void* memory) const;
  };
  using Buffer = std::unique_ptr<void, Release>;
  struct Idle {
    Buffer buffer;
    uint64_t since;
    std::thread::id user;  // The last user gets it first, since its cache may still hold it.
  };

  static Buffer Acquire(size_t bytes);
  Buffer TakeIdle(size_t bytes);
  void Keep(Buffer buffer);

  const size_t max_idle_bytes_;
  mutable absl::Mutex mutex_;
  std::map<size_t, std::vector<Idle>> idle_ ABSL_GUARDED_BY(mutex_);  // By size, then oldest first.
  size_t idle_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t clock_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace noflip
