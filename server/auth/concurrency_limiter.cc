#include "server/auth/concurrency_limiter.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"

namespace noflip {
namespace {

// Nothing signals that a caller has gone or that a read has stalled, so a waiting call checks.
constexpr absl::Duration kPollInterval = absl::Milliseconds(100);
// Ordinary requests are smaller, and must get through while large ones use up the memory. The
// limit on calls bounds their sum.
constexpr size_t kAlwaysAllowedBytes = 64 << 10;

absl::Duration Since(std::chrono::steady_clock::time_point start) {
  return absl::FromChrono(std::chrono::steady_clock::now() - start);
}

}  // namespace

absl::StatusOr<std::unique_ptr<ConcurrencyLimiter::Permit>> ConcurrencyLimiter::Acquire() {
  const absl::MutexLock lock(mutex_);
  if (!CanAdmit() && CancelReceivers(limits_.idle_after)) {
    mutex_.AwaitWithTimeout(absl::Condition(this, &ConcurrencyLimiter::CanAdmit), limits_.max_wait);
  }
  if (!CanAdmit()) return Exhausted(absl::StrCat("their limit of ", limits_.calls, " at once"));
  auto permit = absl::WrapUnique(new Permit(*this));
  ++calls_;
  return permit;
}

bool ConcurrencyLimiter::CancelReceivers(absl::Duration stalled_for) {
  bool any = false;
  for (Receiver& receiver : receivers_) {
    if (!receiver.cancel || Since(receiver.since) < stalled_for) continue;
    std::exchange(receiver.cancel, nullptr)();
    any = true;
  }
  return any;
}

int ConcurrencyLimiter::calls() const {
  const absl::MutexLock lock(mutex_);
  return calls_;
}

absl::Status ConcurrencyLimiter::Exhausted(std::string_view limit) const {
  return absl::ResourceExhaustedError(absl::StrCat("the server's ", limits_.name, " calls are at ",
                                                   limit, "; retry after a pause"));
}

ConcurrencyLimiter::Permit::~Permit() {
  const absl::MutexLock lock(limiter_.mutex_);
  --limiter_.calls_;
  limiter_.bytes_ -= bytes_;
  if (running_) --limiter_.running_;
}

absl::Status ConcurrencyLimiter::Permit::Receive(absl::FunctionRef<absl::Status()> read,
                                                 std::function<void()> cancel) {
  std::list<Receiver>::iterator own;
  {
    const absl::MutexLock lock(limiter_.mutex_);
    for (const auto start = std::chrono::steady_clock::now(); !limiter_.CanReceive();) {
      limiter_.CancelReceivers(limiter_.limits_.stalled_after);
      if (Since(start) >= limiter_.limits_.max_wait) {
        return limiter_.Exhausted("the limit of what it can receive");
      }
      limiter_.mutex_.AwaitWithTimeout(absl::Condition(&limiter_, &ConcurrencyLimiter::CanReceive),
                                       kPollInterval);
    }
    own = limiter_.receivers_.insert(limiter_.receivers_.end(),
                                     {std::chrono::steady_clock::now(), std::move(cancel)});
  }
  const absl::Cleanup leave = [&] {
    const absl::MutexLock lock(limiter_.mutex_);
    limiter_.receivers_.erase(own);
  };
  return read();
}

absl::Status ConcurrencyLimiter::Permit::ReserveMemory(size_t bytes) {
  const absl::MutexLock lock(limiter_.mutex_);
  limiter_.bytes_ -= std::exchange(bytes_, 0);
  if (bytes > kAlwaysAllowedBytes && limiter_.bytes_ + bytes > limiter_.limits_.bytes) {
    return limiter_.Exhausted("the limit of their memory");
  }
  bytes_ = bytes;
  limiter_.bytes_ += bytes;
  return absl::OkStatus();
}

absl::Status ConcurrencyLimiter::Permit::WaitToRun(absl::FunctionRef<bool()> abandoned) {
  while (!running_) {
    if (abandoned()) return absl::DeadlineExceededError("the request expired before its turn");
    const absl::MutexLock lock(limiter_.mutex_);
    running_ = limiter_.mutex_.AwaitWithTimeout(
        absl::Condition(&limiter_, &ConcurrencyLimiter::CanRun), kPollInterval);
    if (running_) ++limiter_.running_;
  }
  return absl::OkStatus();
}

}  // namespace noflip
