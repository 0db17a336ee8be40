#pragma once

#include <string>

#include "noflip/v1/comparison.pb.h"

namespace noflip::client {

// A line for each update and each ensemble, where it meets the target accuracy.
std::string DescribeComparison(const v1::Comparison& comparison);

// The coordinates, loss, accuracy and flips of the plane's three checkpoints.
std::string DescribePlane(const v1::Plane& plane);

}  // namespace noflip::client
