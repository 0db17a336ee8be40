#include "core/flips/sequential_test.h"

#include <array>
#include <cmath>

namespace noflip {

// The evidence is the likelihood ratio of some higher rates to the limit, averaged. If the true
// rate is within the limit, that is a supermartingale, which by Ville's inequality ever reaches 20
// with a chance of at most 5%.
bool IsSurelyAbove(int count, int total, double limit) {
  constexpr double kEvidenceNeeded = 20;
  constexpr std::array kOddsRatios = {1.5, 2.0, 3.0, 5.0, 10.0, 30.0};
  if (limit == 0) return count > 0;
  double evidence = 0;
  for (const double odds : kOddsRatios)
    evidence += std::exp(count * std::log(odds) - total * std::log1p(limit * (odds - 1)));
  return evidence / kOddsRatios.size() >= kEvidenceNeeded;
}

}  // namespace noflip
