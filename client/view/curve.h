#pragma once

#include <string>

#include "noflip/v1/evaluation.pb.h"
#include "noflip/v1/update.pb.h"

// Accuracy and flips along alpha, as tables with the proposed alpha marked.
namespace noflip::client {

// An update's table has a line for alpha 0, 0.1, ..., 1, and one for the proposed alpha.
std::string DescribeUpdate(const v1::Update& update);
std::string DescribeSweep(const v1::Sweep& sweep);

// The figures at the proposed alpha. Empty if the update has none.
v1::Point ProposedPoint(const v1::Update& update);

}  // namespace noflip::client
