#pragma once

#include <span>

#include "core/flips/answer_table.h"
#include "noflip/v1/evaluation.pb.h"

namespace noflip {

// Estimates the flips on `requests` from labels for a random part of the `changed` ones, which
// alone can flip. Row i of `sheet` stands for `draws[i]` of the requests that were drawn.
v1::TrafficEstimate EstimateOnTraffic(const AnswerTable& sheet, std::span<const int> draws,
                                      int requests, int changed, double min_score);

// Judges the estimate's upper bound by the gate's `max_nfr`, at the gate's confidence or else at
// 95%.
v1::GateResult ApplyGate(v1::Gate gate, const v1::TrafficEstimate& estimate);

}  // namespace noflip
