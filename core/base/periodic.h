#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include "absl/synchronization/notification.h"

namespace noflip {

// Starts a thread that waits for `period` and runs `task`, repeatedly, until it is destroyed.
inline std::jthread RunPeriodically(std::chrono::milliseconds period, std::function<void()> task) {
  return std::jthread([period, task = std::move(task)](const std::stop_token& stop) {
    absl::Notification stopped;
    const std::stop_callback on_stop(stop, [&] { stopped.Notify(); });
    while (!stopped.WaitForNotificationWithTimeout(absl::FromChrono(period))) task();
  });
}

}  // namespace noflip
