#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace noflip {

// Bounds the threads and memory of one kind of call, so that no kind can crowd out another.
// Thread-safe. Every refusal is RESOURCE_EXHAUSTED.
class Lane {
 public:
  enum Kind { kPredict, kControl, kWork, kUpload, kExport, kWatch, kReflection };

  struct Limits {
    std::string_view name;
    int calls;
    int running;       // The other calls wait.
    size_t receiving;  // A message's size is known only once it has arrived, so few arrive at once.
  };
  // In the order of Kind.
  static constexpr auto kLimits = std::to_array<Limits>({{"predict", 512, 512, 16},
                                                         {"control", 64, 64, 4},
                                                         {"work", 64, 4, 4},
                                                         {"upload", 16, 16, 16},
                                                         {"export", 4, 4, 4},
                                                         {"watch", 128, 128, 4},
                                                         {"reflection", 16, 16, 16}});
  // For the messages that a lane's calls hold.
  static constexpr size_t kMostBytes = 256 << 20;

  // One call's share, which it gives back with this object.
  class Place {
   public:
    explicit Place(Lane& lane) : lane_(lane) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    // Runs `read` in its turn, for which it waits up to two seconds. If the read takes over three
    // while others wait, one of them calls `cancel`, which must end it.
    absl::Status Receive(absl::FunctionRef<absl::Status()> read, std::function<void()> cancel);
    // Sets the memory that the call holds. A small amount is never refused.
    absl::Status Hold(size_t bytes);
    // Waits until the call may run. Does nothing the second time.
    absl::Status Run(absl::FunctionRef<bool()> abandoned);

   private:
    Lane& lane_;
    size_t bytes_ = 0;
    bool running_ = false;
  };

  explicit Lane(Limits limits) : limits_(limits) {}

  // When the lane is full, calls that have sent nothing for ten seconds are cancelled to make room.
  absl::StatusOr<std::unique_ptr<Place>> Enter();

  std::string_view name() const { return limits_.name; }
  int calls() const;

 private:
  struct Receiver {
    std::chrono::steady_clock::time_point since;
    std::function<void()> cancel;
  };

  // With the lock held. True if there were any.
  bool CancelReceivers(std::chrono::seconds stalled_for);
  absl::Status Full(std::string_view of_what) const;

  const Limits limits_;
  mutable std::mutex mutex_;
  std::condition_variable received_;
  std::condition_variable ran_;
  std::condition_variable left_;
  int calls_ = 0;
  int running_ = 0;
  size_t bytes_ = 0;
  std::list<Receiver> receivers_;
};

}  // namespace noflip
