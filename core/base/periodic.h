#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace noflip {

// A thread that runs `task` after every `period`, until it is destroyed.
inline std::jthread Every(std::chrono::milliseconds period, std::function<void()> task) {
  return std::jthread([period, task = std::move(task)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    while (!stopped.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) task();
  });
}

}  // namespace noflip
