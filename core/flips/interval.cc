#include "core/flips/interval.h"

#include <boost/math/special_functions/beta.hpp>

namespace noflip {

double UpperBound(int count, int total, double confidence) {
  if (count >= total) return 1;
  using Doubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return boost::math::ibeta_inv(count + 1.0, static_cast<double>(total - count), confidence,
                                Doubles());
}

double LowerBound(int count, int total, double confidence) {
  return 1 - UpperBound(total - count, total, confidence);
}

v1::Interval Interval95(int count, int total) {
  v1::Interval interval;
  interval.set_low(LowerBound(count, total, 0.975));
  interval.set_high(UpperBound(count, total, 0.975));
  return interval;
}

}  // namespace noflip
