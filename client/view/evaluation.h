#pragma once

#include <string>

#include "noflip/v1/evaluation.pb.h"

namespace noflip::client {

// The figures, then the first few of each list.
std::string DescribeEvaluation(const v1::Evaluation& evaluation);

}  // namespace noflip::client
