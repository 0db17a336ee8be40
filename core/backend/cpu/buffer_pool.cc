#include "core/backend/cpu/buffer_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <new>

namespace noflip {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = 2 << 20;

// Rounds up to one of few sizes, so that batches of different lengths reuse each other's buffers.
size_t RoundedSize(size_t bytes) {
  const size_t step = std::clamp(std::bit_floor(bytes) / 4, kCacheLine, kHugePage);
  return std::max(kCacheLine, (bytes + step - 1) / step * step);
}

}  // namespace

void BufferPool::Release::operator()(void* memory) const {
  if (bytes < kHugePage) {
    std::free(memory);
  } else {
    munmap(memory, bytes);
  }
}

BufferPool::Buffer BufferPool::Acquire(size_t bytes) {
  void* memory = bytes < kHugePage ? std::aligned_alloc(kCacheLine, bytes)
                                   : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == nullptr || memory == MAP_FAILED) throw std::bad_alloc();
  if (bytes >= kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
  return {memory, {bytes}};
}

DeviceTensor BufferPool::Allocate(int64_t rows, int64_t columns) {
  const size_t bytes = RoundedSize(rows * columns * sizeof(float));
  Buffer buffer = TakeIdle(bytes);
  if (buffer == nullptr) buffer = Acquire(bytes);
  std::shared_ptr<void> owner(buffer.release(), [pool = shared_from_this(), bytes](void* memory) {
    pool->Keep({memory, {bytes}});
  });
  return {owner.get(), rows, columns, std::move(owner)};
}

size_t BufferPool::idle_bytes() const {
  const absl::MutexLock lock(mutex_);
  return idle_bytes_;
}

BufferPool::Buffer BufferPool::TakeIdle(size_t bytes) {
  const absl::MutexLock lock(mutex_);
  std::vector<Idle>& idle = idle_[bytes];
  if (idle.empty()) return {nullptr, {0}};
  auto found =
      std::ranges::find(idle.rbegin(), idle.rend(), std::this_thread::get_id(), &Idle::user);
  if (found == idle.rend()) found = idle.rbegin();
  Buffer buffer = std::move(found->buffer);
  idle.erase(std::next(found).base());
  idle_bytes_ -= bytes;
  return buffer;
}

void BufferPool::Keep(Buffer buffer) {
  const size_t bytes = buffer.get_deleter().bytes;
  if (bytes > max_idle_bytes_) return;
  std::vector<Buffer> evicted;  // Freed after the lock is released.
  const absl::MutexLock lock(mutex_);
  idle_[bytes].push_back({std::move(buffer), ++clock_, std::this_thread::get_id()});
  idle_bytes_ += bytes;
  while (idle_bytes_ > max_idle_bytes_) {
    auto& [size, idle] = *std::ranges::min_element(idle_, {}, [](const auto& entry) {
      return entry.second.empty() ? std::numeric_limits<uint64_t>::max() : entry.second[0].since;
    });
    evicted.push_back(std::move(idle.front().buffer));
    idle.erase(idle.begin());
    idle_bytes_ -= size;
  }
}

}  // namespace noflip
