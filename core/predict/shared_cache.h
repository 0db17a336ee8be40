#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "absl/synchronization/mutex.h"
#include "core/base/status.h"

namespace noflip {

// Values that are costly to build, by id. One that anybody still holds is always found; of the
// others, the most recently used stay, up to a budget. Thread-safe.
template <typename Value>
class SharedCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  explicit SharedCache(size_t budget) : budget_(budget) {}

  // Null on a miss.
  Pointer Find(const std::string& id) {
    const absl::MutexLock lock(mutex_);
    return FindLocked(id);
  }

  // Builds on a miss; callers that miss together share one build. Does not retain the value.
  absl::StatusOr<Pointer> FindOrBuild(const std::string& id,
                                      const std::function<absl::StatusOr<Pointer>()>& build) {
    const absl::MutexLock lock(mutex_);
    while (building_.contains(id)) built_.Wait(&mutex_);
    if (Pointer found = FindLocked(id)) return found;
    building_.insert(id);
    mutex_.unlock();
    absl::StatusOr<Pointer> value = CatchExceptions(build);
    mutex_.lock();
    building_.erase(id);
    std::erase_if(alive_, [](const auto& entry) { return entry.second.expired(); });
    if (value.ok()) alive_[id] = *value;
    built_.SignalAll();
    return value;
  }

  // Makes `value` the most recently used, and returns how many others had to go.
  int Retain(const std::string& id, const Pointer& value, size_t cost) {
    std::list<Retained> evicted;  // Freed after the lock is released.
    const absl::MutexLock lock(mutex_);
    if (const auto at = std::ranges::find(retained_, id, &Retained::id); at != retained_.end()) {
      retained_.splice(retained_.begin(), retained_, at);
      return 0;
    }
    if (cost > budget_) return 0;
    retained_.push_front({id, value, cost});
    cost_ += cost;
    while (cost_ > budget_) {
      cost_ -= retained_.back().cost;
      evicted.splice(evicted.end(), retained_, std::prev(retained_.end()));
    }
    return static_cast<int>(evicted.size());
  }

  // Lets go of the retained values for which `drop` says true.
  void Release(const std::function<bool(const Value&)>& drop) {
    const absl::MutexLock lock(mutex_);
    std::erase_if(retained_, [&](const Retained& entry) { return drop(*entry.value); });
    cost_ = 0;
    for (const Retained& entry : retained_) cost_ += entry.cost;
  }

  size_t budget() const { return budget_; }
  // The number of retained values, and their cost.
  std::pair<size_t, size_t> Use() const {
    const absl::MutexLock lock(mutex_);
    return {retained_.size(), cost_};
  }

 private:
  struct Retained {
    std::string id;
    Pointer value;
    size_t cost;
  };

  Pointer FindLocked(const std::string& id) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const auto entry = alive_.find(id);
    return entry == alive_.end() ? nullptr : entry->second.lock();
  }

  const size_t budget_;
  mutable absl::Mutex mutex_;
  absl::CondVar built_;
  std::set<std::string> building_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::weak_ptr<const Value>> alive_ ABSL_GUARDED_BY(mutex_);
  std::list<Retained> retained_ ABSL_GUARDED_BY(mutex_);
  size_t cost_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace noflip
