#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <thread>

#include "core/store/registry.h"

namespace noflip {

// Stores the latest live texts of the models whose `keep_texts` is set. They are written every two
// seconds, off the requests' path, so a crash loses the last few. Thread-safe.
class KeptTexts {
 public:
  static constexpr size_t kMaxBytes = 8 << 10;  // A longer text is not kept.

  explicit KeptTexts(Registry& registry);
  ~KeptTexts() { Flush(); }

  void Offer(const v1::Model& model, std::span<const std::string_view> texts);
  // Writes what is waiting now.
  void Flush();

 private:
  Registry& registry_;
  absl::Mutex one_flush_;  // It guards no data, and keeps the writes in order.
  absl::Mutex mutex_;
  std::map<std::string, std::deque<v1::Row>> waiting_ ABSL_GUARDED_BY(mutex_);
  std::jthread flusher_;
};

}  // namespace noflip
