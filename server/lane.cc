#include "server/lane.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace noflip {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kPatience(2);
constexpr std::chrono::seconds kStalled(3);
constexpr std::chrono::seconds kIdle(10);  // Stalled for so long that it forfeits its place.
constexpr std::chrono::milliseconds kLookAgain(100);
constexpr size_t kSmallBytes = 64 << 10;

}  // namespace

absl::StatusOr<std::unique_ptr<Lane::Place>> Lane::Enter() {
  std::unique_lock lock(mutex_);
  const auto has_room = [this] { return calls_ < limits_.calls; };
  if (!has_room() && CancelReceivers(kIdle)) left_.wait_for(lock, kPatience, has_room);
  if (!has_room()) return Full(absl::StrCat("their limit of ", limits_.calls, " at once"));
  auto place = std::make_unique<Place>(*this);
  ++calls_;
  return place;
}

bool Lane::CancelReceivers(std::chrono::seconds stalled_for) {
  const Clock::time_point now = Clock::now();
  bool any = false;
  for (Receiver& receiver : receivers_) {
    if (!receiver.cancel || now - receiver.since <= stalled_for) continue;
    std::exchange(receiver.cancel, nullptr)();
    any = true;
  }
  return any;
}

int Lane::calls() const {
  const std::lock_guard lock(mutex_);
  return calls_;
}

absl::Status Lane::Full(std::string_view of_what) const {
  return absl::ResourceExhaustedError(absl::StrCat("the server's ", limits_.name, " calls are at ",
                                                   of_what, "; retry after a pause"));
}

Lane::Place::~Place() {
  const std::lock_guard lock(lane_.mutex_);
  --lane_.calls_;
  lane_.left_.notify_one();
  lane_.bytes_ -= bytes_;
  if (!running_) return;
  --lane_.running_;
  lane_.ran_.notify_one();
}

absl::Status Lane::Place::Receive(absl::FunctionRef<absl::Status()> read,
                                  std::function<void()> cancel) {
  std::list<Receiver>& receivers = lane_.receivers_;
  std::unique_lock lock(lane_.mutex_);
  for (const auto start = Clock::now(); receivers.size() >= lane_.limits_.receiving;) {
    lane_.CancelReceivers(kStalled);
    if (Clock::now() - start > kPatience) return lane_.Full("the limit of what it can receive");
    lane_.received_.wait_for(lock, kLookAgain);
  }
  const auto own = receivers.insert(receivers.end(), {Clock::now(), std::move(cancel)});
  lock.unlock();
  const absl::Cleanup leave = [&] {
    lock.lock();
    receivers.erase(own);
    lane_.received_.notify_one();
  };
  return read();
}

absl::Status Lane::Place::Hold(size_t bytes) {
  const std::lock_guard lock(lane_.mutex_);
  lane_.bytes_ -= std::exchange(bytes_, 0);
  if (bytes > kSmallBytes && lane_.bytes_ + bytes > kMostBytes) {
    return lane_.Full("the limit of their memory");
  }
  bytes_ = bytes;
  lane_.bytes_ += bytes;
  return absl::OkStatus();
}

absl::Status Lane::Place::Run(absl::FunctionRef<bool()> abandoned) {
  while (!running_) {
    if (abandoned()) return absl::DeadlineExceededError("the request expired before its turn");
    std::unique_lock lock(lane_.mutex_);
    running_ = lane_.running_ < lane_.limits_.running;
    if (running_) {
      ++lane_.running_;
    } else {
      lane_.ran_.wait_for(lock, kLookAgain);
    }
  }
  return absl::OkStatus();
}

}  // namespace noflip
