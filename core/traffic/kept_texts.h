#pragma once

#include <deque>
#include <map>
#include <mutex>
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
  static constexpr size_t kMostBytes = 8 << 10;  // A longer text is not kept.

  explicit KeptTexts(Registry& registry);
  ~KeptTexts() { Flush(); }

  void Offer(const v1::Model& model, std::span<const std::string_view> texts);
  // Writes what is waiting now.
  void Flush();

 private:
  Registry& registry_;
  std::mutex one_flush_;
  std::mutex mutex_;
  std::map<std::string, std::deque<v1::Row>> waiting_;
  std::jthread flusher_;
};

}  // namespace noflip
