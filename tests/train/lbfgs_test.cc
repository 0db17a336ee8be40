#include "core/train/lbfgs.h"

#include <cmath>

#include "tests/support/status.h"

namespace noflip {
namespace {

// Its curvatures differ ten-thousandfold, which would take gradient descent many thousand steps.
TEST(LbfgsTest, FindsTheMinimumOfABadlyScaledBowl) {
  const auto bowl = [](const std::vector<double>& x,
                       std::vector<double>& gradient) -> absl::StatusOr<double> {
    double value = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      const double curvature = std::pow(10, i);
      const double gap = x[i] - static_cast<double>(i);
      value += curvature * gap * gap;
      gradient[i] = 2 * curvature * gap;
    }
    return value;
  };
  ASSERT_OK_AND_ASSIGN(const std::vector<double> best,
                       MinimizeLbfgs(bowl, std::vector<double>(5, 7), 100));
  EXPECT_THAT(best, testing::Pointwise(testing::DoubleNear(1e-3), {0.0, 1.0, 2.0, 3.0, 4.0}));
}

}  // namespace

}  // namespace noflip
