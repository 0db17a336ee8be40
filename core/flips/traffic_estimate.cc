#include "core/flips/traffic_estimate.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/base/wording.h"
#include "core/flips/interval.h"
#include "core/flips/parts.h"

namespace noflip {

// Labelling a share of the changed requests finds the same flips as labelling that share of all
// requests would. So the usual intervals apply, with that many rows. They are a little too wide,
// since the number of changed requests is known from all of them.
v1::TrafficEstimate EstimateOnTraffic(const AnswerTable& sheet, std::span<const int> draws,
                                      int requests, int changed, double min_score) {
  int64_t drawn = 0;
  int negative = 0;
  int positive = 0;
  // Whole rows that became wrong or right. They are the flips, unless answers have parts.
  int lost = 0;
  int won = 0;
  for (int row = 0; row < sheet.rows(); ++row) {
    const bool before = sheet.right(AnswerTable::kOld, row, min_score);
    const bool after = sheet.right(0, row, min_score);
    drawn += draws[row];
    negative += IsNegativeFlip(sheet, 0, row, min_score) ? draws[row] : 0;
    positive += IsPositiveFlip(sheet, 0, row, min_score) ? draws[row] : 0;
    lost += before && !after ? draws[row] : 0;
    won += after && !before ? draws[row] : 0;
  }
  const auto rows = static_cast<int>(drawn * requests / changed);

  v1::TrafficEstimate estimate;
  estimate.set_requests(requests);
  estimate.set_changed_requests(changed);
  estimate.set_labelled_texts(sheet.rows());
  estimate.set_equivalent_rows(rows);
  estimate.set_negative_flips(negative);
  estimate.set_positive_flips(positive);
  estimate.set_negative_flip_rate(static_cast<double>(negative) / rows);
  *estimate.mutable_negative_flip_rate_interval() = Interval95(negative, rows);
  estimate.set_gain(static_cast<double>(won - lost) / rows);
  // Agresti and Min (2005) add half a row to each of the four outcomes.
  const double padded = rows + 2.0;
  const double middle = (won - lost) / padded;
  const double reach = 1.96 * std::sqrt(((won + lost + 1) / padded - middle * middle) / padded);
  estimate.mutable_gain_interval()->set_low(std::max(-1.0, middle - reach));
  estimate.mutable_gain_interval()->set_high(std::min(1.0, middle + reach));
  return estimate;
}

v1::GateResult ApplyGate(v1::Gate gate, const v1::TrafficEstimate& estimate) {
  if (!gate.has_confidence()) gate.set_confidence(0.95);
  v1::GateResult result;
  *result.mutable_gate() = gate;
  result.set_nfr_upper_bound(
      UpperBound(estimate.negative_flips(), estimate.equivalent_rows(), gate.confidence()));
  result.set_passed(result.nfr_upper_bound() <= gate.max_nfr());
  if (result.passed()) return result;
  result.add_reasons(
      absl::StrFormat("the negative flip rate on kept requests is estimated at %s, with a %g%% "
                      "upper bound of %s, above "
                      "the limit of %s",
                      Percent(estimate.negative_flip_rate()), 100 * gate.confidence(),
                      Percent(result.nfr_upper_bound()), Percent(gate.max_nfr())));
  return result;
}

}  // namespace noflip
