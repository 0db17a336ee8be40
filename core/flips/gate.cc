#include "core/flips/gate.h"

#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "core/flips/interval.h"

namespace noflip {
namespace {

std::string Measured(const v1::Gate& gate, int count, int rows, double rate, double compared,
                     std::string_view side) {
  std::string words = absl::StrFormat("%s (%d of %d rows)", Percent(rate), count, rows);
  if (gate.has_confidence()) {
    absl::StrAppendFormat(&words, ", with a %g%% %s bound of %s", 100 * gate.confidence(), side,
                          Percent(compared));
  }
  return words;
}

}  // namespace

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

v1::GateResult ApplyGate(const v1::Gate& gate, const v1::Point& point) {
  v1::GateResult result;
  *result.mutable_gate() = gate;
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
                                    Measured(gate, point.negative_flips(), point.rows(),
                                             point.negative_flip_rate(), nfr, "upper"),
                                    ", above the limit of ", Percent(gate.max_nfr())));
  }
  if (gate.has_min_accuracy() && accuracy < gate.min_accuracy()) {
    result.add_reasons(absl::StrCat(
        "accuracy is ",
        Measured(gate, point.correct(), point.rows(), point.accuracy(), accuracy, "lower"),
        ", below the limit of ", Percent(gate.min_accuracy())));
  }
  result.set_passed(result.reasons().empty());
  return result;
}

}  // namespace noflip
