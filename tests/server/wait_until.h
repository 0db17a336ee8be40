#pragma once

#include <chrono>
#include <thread>

#include "absl/functional/function_ref.h"

namespace noflip {

// Polls `condition`. The limit only turns a hang into a failure.
[[nodiscard]] inline bool WaitUntil(absl::FunctionRef<bool()> condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace noflip
