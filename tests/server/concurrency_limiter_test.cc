#include "server/auth/concurrency_limiter.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "tests/server/wait_until.h"
#include "tests/support/status.h"

namespace noflip {
namespace {

using enum absl::StatusCode;
using Permit = std::unique_ptr<ConcurrencyLimiter::Permit>;

constexpr size_t kMiB = 1 << 20;
// With these two, no test depends on how fast it runs.
constexpr absl::Duration kAtOnce = absl::ZeroDuration();
constexpr absl::Duration kNever = absl::InfiniteDuration();

absl::Status ReadAtOnce(const Permit& permit) {
  return permit->Receive([] { return absl::OkStatus(); }, [] {});
}

// A call whose read goes on until it is cancelled or destroyed.
class StalledCall {
 public:
  explicit StalledCall(ConcurrencyLimiter& limiter)
      : thread_([this, &limiter](const std::stop_token& stop) {
          const auto read = [&] {
            reading_ = true;
            EXPECT_TRUE(WaitUntil([&] { return cancels_ > 0 || stop.stop_requested(); }));
            return absl::OkStatus();
          };
          EXPECT_OK(limiter.Acquire().value()->Receive(read, [this] { ++cancels_; }));
        }) {
    EXPECT_TRUE(WaitUntil([this] { return reading_.load(); }));
  }

  int cancels() const { return cancels_; }

 private:
  std::atomic<bool> reading_ = false;
  std::atomic<int> cancels_ = 0;
  std::jthread thread_;
};

TEST(ConcurrencyLimiterTest, RefusesCallsPastTheLimitUntilOneEnds) {
  ConcurrencyLimiter limiter({.name = "test", .calls = 2});
  ASSERT_OK_AND_ASSIGN(Permit first, limiter.Acquire());
  ASSERT_OK_AND_ASSIGN(const Permit second, limiter.Acquire());
  EXPECT_THAT(limiter.Acquire(), Fails(kResourceExhausted, "test calls are at their limit of 2"));
  EXPECT_EQ(limiter.calls(), 2);
  first.reset();
  EXPECT_EQ(limiter.calls(), 1);
  EXPECT_OK(limiter.Acquire());
}

TEST(ConcurrencyLimiterTest, MemoryIsSharedButASmallRequestAlwaysFits) {
  ConcurrencyLimiter limiter({.calls = 2, .bytes = 4 * kMiB});
  ASSERT_OK_AND_ASSIGN(Permit first, limiter.Acquire());
  ASSERT_OK_AND_ASSIGN(const Permit second, limiter.Acquire());
  EXPECT_OK(first->ReserveMemory(3 * kMiB));
  EXPECT_OK(first->ReserveMemory(4 * kMiB));  // This replaces the 3 MiB.
  EXPECT_THAT(second->ReserveMemory(kMiB), Fails(kResourceExhausted, "memory"));
  EXPECT_OK(second->ReserveMemory(1000));
  first.reset();
  EXPECT_OK(second->ReserveMemory(4 * kMiB));
}

TEST(ConcurrencyLimiterTest, ACallWaitsToRunUntilAnotherEndsOrItIsAbandoned) {
  ConcurrencyLimiter limiter({.calls = 2, .running = 1});
  ASSERT_OK_AND_ASSIGN(Permit first, limiter.Acquire());
  ASSERT_OK_AND_ASSIGN(const Permit second, limiter.Acquire());
  EXPECT_OK(first->WaitToRun([] { return false; }));
  EXPECT_OK(first->WaitToRun([] { return true; }));  // It runs already.
  int asked = 0;
  EXPECT_THAT(second->WaitToRun([&] { return ++asked == 2; }), Fails(kDeadlineExceeded, "turn"));
  first.reset();
  EXPECT_OK(second->WaitToRun([] { return false; }));
}

TEST(ConcurrencyLimiterTest, ASlowReadIsLeftAloneAndOthersAreRefused) {
  ConcurrencyLimiter limiter({.calls = 2,
                              .receiving = 1,
                              .max_wait = kAtOnce,
                              .stalled_after = kNever,
                              .idle_after = kNever});
  const StalledCall slow(limiter);
  ASSERT_OK_AND_ASSIGN(const Permit permit, limiter.Acquire());
  EXPECT_THAT(ReadAtOnce(permit), Fails(kResourceExhausted, "what it can receive"));
  EXPECT_THAT(limiter.Acquire(), Fails(kResourceExhausted, "limit of 2"));
  EXPECT_EQ(slow.cancels(), 0);
}

TEST(ConcurrencyLimiterTest, AStalledReadIsCancelledOnlyWhenAnotherCallWaitsToRead) {
  ConcurrencyLimiter limiter(
      {.calls = 3, .receiving = 2, .max_wait = kNever, .stalled_after = kAtOnce});
  const StalledCall first(limiter);
  ASSERT_OK_AND_ASSIGN(const Permit permit, limiter.Acquire());
  EXPECT_OK(ReadAtOnce(permit));
  EXPECT_EQ(first.cancels(), 0);
  const StalledCall second(limiter);
  EXPECT_OK(ReadAtOnce(permit));
  EXPECT_EQ(first.cancels(), 1);
}

TEST(ConcurrencyLimiterTest, AnIdleCallGivesItsPermitToANewOne) {
  ConcurrencyLimiter limiter(
      {.calls = 1, .receiving = 1, .max_wait = kNever, .idle_after = kAtOnce});
  const StalledCall idle(limiter);
  EXPECT_OK(limiter.Acquire());
  EXPECT_EQ(idle.cancels(), 1);
}

TEST(ConcurrencyLimiterTest, ManyThreadsNeverExceedALimit) {
  ConcurrencyLimiter limiter({.calls = 6, .running = 3, .receiving = 2, .max_wait = kNever});
  std::atomic<int> reading = 0;
  std::atomic<int> running = 0;
  const auto occupy = [](std::atomic<int>& count, int limit) {
    EXPECT_LE(++count, limit);
    std::this_thread::yield();
    --count;
    return absl::OkStatus();
  };
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int served = 0; served < 50; std::this_thread::yield()) {
        const absl::StatusOr<Permit> permit = limiter.Acquire();
        if (!permit.ok()) continue;
        EXPECT_LE(limiter.calls(), 6);
        EXPECT_OK((*permit)->Receive([&] { return occupy(reading, 2); }, [] {}));
        EXPECT_OK((*permit)->WaitToRun([] { return false; }));
        EXPECT_OK(occupy(running, 3));
        ++served;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(limiter.calls(), 0);
}

}  // namespace
}  // namespace noflip
