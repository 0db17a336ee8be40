#include "core/flips/gate.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/flips/interval.h"

namespace noflip {
namespace {

// If most of the given rows were trained on and so left out, at least this many must remain. Fewer
// could pass a gate by luck.
constexpr int kMinRowsLeft = 100;

// Returns why the figures cannot be judged, or an empty string if they can.
std::string WhyNotJudgeable(const v1::Gate& gate, const v1::Point& point,
                            const GateEvidence& evidence) {
  const int trained_rows = evidence.trained_rows;
  if (point.rows() < std::min(trained_rows, kMinRowsLeft)) {
    return absl::StrCat("too few rows are left to judge by: ", trained_rows, " of ",
                        trained_rows + point.rows(),
                        " were trained on; give rows that the model has never seen");
  }
  if (point.rows() == 0) return "there are no rows to judge by";
  if (!gate.has_max_nfr() || gate.max_nfr() == 1) return "";
  if (2 * evidence.unknown_rows > point.rows()) {
    return absl::StrCat(evidence.unknown_rows, " of ", Counted(point.rows(), "row"),
                        " have a label that neither old nor new has, so they cannot flip");
  }
  return DescribeIfOldIsNeverRight(point, evidence.live_dev);
}

std::string DescribeRate(const v1::Gate& gate, int count, int rows, double rate, double compared,
                         std::string_view side) {
  std::string words = absl::StrFormat("%s (%d of %d rows)", Percent(rate), count, rows);
  if (gate.has_confidence()) {
    absl::StrAppendFormat(&words, ", with a %g%% %s bound of %s", 100 * gate.confidence(), side,
                          Percent(compared));
  }
  return words;
}

}  // namespace

std::string DescribeIfOldIsNeverRight(const v1::Point& point, const v1::Point& live_dev) {
  for (const v1::Point* rows : {&point, &live_dev}) {
    if (rows->rows() == 0 || rows->old_correct() > 0) continue;
    return absl::StrCat("old is right on none of ", rows == &point ? "the " : "its own ",
                        Counted(rows->rows(), "row"),
                        ", so no flip could be counted; check that they have the model's labels");
  }
  return "";
}

absl::Status CheckFraction(std::string_view field, double value) {
  if (value >= 0 && value <= 1) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field, " must be a fraction from 0 to 1 (0.02 for 2%), not ", value));
}

absl::Status CheckGate(const v1::Gate& gate) {
  RETURN_IF_ERROR(CheckFraction("max_nfr", gate.max_nfr()));
  RETURN_IF_ERROR(CheckFraction("min_accuracy", gate.min_accuracy()));
  if (gate.has_confidence() && !(gate.confidence() >= 0.5 && gate.confidence() < 1)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "confidence must be at least 0.5 and below 1, such as 0.95, not ", gate.confidence()));
  }
  return absl::OkStatus();
}

v1::Gate WithBudget(v1::Gate gate, const v1::Model& model) {
  if (!gate.has_max_nfr() && model.has_max_nfr()) gate.set_max_nfr(model.max_nfr());
  return gate;
}

v1::GateResult ApplyGate(const v1::Gate& gate, const v1::Point& point,
                         const GateEvidence& evidence) {
  v1::GateResult result;
  *result.mutable_gate() = gate;
  if (const std::string why = WhyNotJudgeable(gate, point, evidence);
      HasLimit(gate) && !why.empty()) {
    result.add_reasons(why);
    return result;
  }
  double nfr = point.negative_flip_rate();
  double accuracy = point.accuracy();
  if (gate.has_confidence()) {
    nfr = UpperBound(point.negative_flips(), point.rows(), gate.confidence());
    accuracy = LowerBound(point.correct(), point.rows(), gate.confidence());
    result.set_nfr_upper_bound(nfr);
    result.set_accuracy_lower_bound(accuracy);
  }
  if (gate.has_max_nfr() && nfr > gate.max_nfr()) {
    result.add_reasons(absl::StrCat("the negative flip rate is ",
                                    DescribeRate(gate, point.negative_flips(), point.rows(),
                                                 point.negative_flip_rate(), nfr, "upper"),
                                    ", above the limit of ", Percent(gate.max_nfr())));
  } else if (const v1::Point& own = evidence.live_dev;
             gate.has_max_nfr() && own.negative_flip_rate() > gate.max_nfr()) {
    result.add_reasons(
        absl::StrFormat("the negative flip rate on the live model's own dev rows is %s (%d of %d "
                        "rows), above the limit of %s",
                        Percent(own.negative_flip_rate()), own.negative_flips(), own.rows(),
                        Percent(gate.max_nfr())));
  }
  if (gate.has_min_accuracy() && accuracy < gate.min_accuracy()) {
    result.add_reasons(absl::StrCat(
        "accuracy is ",
        DescribeRate(gate, point.correct(), point.rows(), point.accuracy(), accuracy, "lower"),
        ", below the limit of ", Percent(gate.min_accuracy())));
  }
  result.set_passed(result.reasons().empty());
  return result;
}

}  // namespace noflip
