#pragma once

#include "noflip/v1/evaluation.pb.h"

// Exact (Clopper-Pearson) bounds on a rate, given `count` of `total`.
namespace noflip {

// One-sided.
double UpperBound(int count, int total, double confidence);
double LowerBound(int count, int total, double confidence);

// Two-sided, at 95%.
v1::Interval Interval95(int count, int total);

}  // namespace noflip
