#include "core/flips/sequential_test.h"

#include <gtest/gtest.h>

#include <random>

namespace noflip {
namespace {

// The share of runs that are stopped within 3,000 rows, if the test is asked after every flip.
double ShareStopped(double rate, double limit) {
  constexpr int kRuns = 2000;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the result must repeat.
  std::geometric_distribution gap(rate);
  int stopped = 0;
  for (int run = 0; run < kRuns; ++run) {
    bool above = false;
    for (int rows = 1 + gap(random), flips = 1; rows <= 3000 && !above; rows += 1 + gap(random))
      above = IsSurelyAbove(flips++, rows, limit);
    stopped += above ? 1 : 0;
  }
  return static_cast<double>(stopped) / kRuns;
}

TEST(SequentialTest, ARateAtTheLimitIsSeldomStoppedHoweverOftenItIsAsked) {
  for (const double limit : {0.002, 0.01, 0.2})
    EXPECT_LT(ShareStopped(limit, limit), 0.05) << limit;
}

TEST(SequentialTest, ThreeTimesTheLimitIsStopped) { EXPECT_GT(ShareStopped(0.03, 0.01), 0.99); }

TEST(SequentialTest, TheEndsOfTheRangeAreExact) {
  EXPECT_FALSE(IsSurelyAbove(0, 1000, 0));
  EXPECT_TRUE(IsSurelyAbove(1, 1000, 0));
  EXPECT_FALSE(IsSurelyAbove(1'000'000, 1'000'000, 1));
}

}  // namespace
}  // namespace noflip
