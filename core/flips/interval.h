#pragma once

#include "noflip/v1/evaluation.pb.h"

// Exact (Clopper-Pearson) confidence bounds on a rate of `count` out of `total`.
namespace noflip {

// These two bounds are one-sided.
double UpperBound(int count, int total, double confidence);
double LowerBound(int count, int total, double confidence);

// Returns the two-sided 95% interval.
v1::Interval Interval95(int count, int total);

}  // namespace noflip
