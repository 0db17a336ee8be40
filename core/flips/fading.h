#pragma once

#include <string>
#include <vector>

#include "core/base/alpha.h"
#include "noflip/v1/update.pb.h"

namespace noflip {

// The update's added labels that a move from one alpha to another silences: those that lose right
// answers by it and are left with at most half of their best, and at alpha 1 all of them.
std::vector<std::string> SilencedLabels(const v1::Update& update, Alpha from, Alpha to);

}  // namespace noflip
