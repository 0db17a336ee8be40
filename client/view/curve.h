#pragma once

#include <string>

#include "noflip/v1/evaluation.pb.h"
#include "noflip/v1/update.pb.h"

// Accuracy and flips along alpha, as tables with the proposed alpha marked.
namespace noflip::client {

// At every tenth of alpha, and the proposed one.
std::string DescribeUpdate(const v1::Update& update);
std::string DescribeSweep(const v1::Sweep& sweep);

// Empty if the update has no such point.
v1::Point ProposedPoint(const v1::Update& update);

}  // namespace noflip::client
