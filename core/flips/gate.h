#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "noflip/v1/evaluation.pb.h"
#include "noflip/v1/model.pb.h"

// A gate is the check of a release against limits on its negative flip rate and its accuracy.
namespace noflip {

// Returns an error that names `field` if `value` is NaN or outside 0 to 1.
absl::Status CheckFraction(std::string_view field, double value);

absl::Status CheckGate(const v1::Gate& gate);

// Returns `gate`, with the model's max_nfr if the gate sets none of its own.
v1::Gate WithBudget(v1::Gate gate, const v1::Model& model);

inline bool HasLimit(const v1::Gate& gate) { return gate.has_max_nfr() || gate.has_min_accuracy(); }

// What a gate needs to know besides the figures that it judges.
struct GateEvidence {
  // The figures of the same blend on the live model's own dev rows. The flip limit also applies to
  // these rows alone, so that adding easy rows cannot dilute their flips.
  v1::Point live_dev;
  int trained_rows = 0;  // Rows left out of the figures because they were trained on.
  int unknown_rows = 0;  // Rows in the figures whose label neither model has.
};

// If old gets no row right in one of the two sets, no negative flip is possible there. Returns a
// sentence that says so, or else an empty string.
std::string DescribeIfOldIsNeverRight(const v1::Point& point, const v1::Point& live_dev);

// Judges `point` by the gate's limits. The gate also fails if the figures could not have shown a
// failure, because there are too few rows or old gets none of them right.
v1::GateResult ApplyGate(const v1::Gate& gate, const v1::Point& point,
                         const GateEvidence& evidence = {});

}  // namespace noflip
