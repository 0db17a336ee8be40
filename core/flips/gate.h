#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "noflip/v1/evaluation.pb.h"
#include "noflip/v1/model.pb.h"

namespace noflip {

// Refuses a value outside 0 to 1, or NaN, by the name of its field.
absl::Status CheckFraction(std::string_view field, double value);

absl::Status CheckGate(const v1::Gate& gate);

// `gate`, with the model's standing flip budget where it sets none of its own.
v1::Gate WithBudget(v1::Gate gate, const v1::Model& model);

inline bool HasLimit(const v1::Gate& gate) { return gate.has_max_nfr() || gate.has_min_accuracy(); }

// What a gate is told besides the figures themselves.
struct GateEvidence {
  // The same blend on the live model's own dev rows. The flip limit holds on those alone too, so
  // that other rows can neither replace nor outnumber them.
  v1::Point live_dev;
  int trained_rows = 0;  // Those that the figures leave out.
  int unknown_rows = 0;  // Those among the figures' rows with a label that neither side has.
};

// Empty unless that is so of either set of rows.
std::string SayOldIsNeverRight(const v1::Point& point, const v1::Point& live_dev);

// Also says no where the figures could not show a failure: for lack of rows, or of rows that old
// gets right.
v1::GateResult ApplyGate(const v1::Gate& gate, const v1::Point& point,
                         const GateEvidence& evidence = {});

}  // namespace noflip
