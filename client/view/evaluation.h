#pragma once

#include <string>

#include "noflip/v1/evaluation.pb.h"

namespace noflip::client {

// The overall figures, then the first ten entries of each list.
std::string DescribeEvaluation(const v1::Evaluation& evaluation);

}  // namespace noflip::client
