#pragma once

#include <string>
#include <vector>

#include "core/base/alpha.h"
#include "noflip/v1/update.pb.h"

namespace noflip {

// A label that only the new model has is predicted less as alpha rises. Returns those added labels
// that lose right answers between `from` and `to`, and are left with at most half of their best
// count. At alpha 1 that is every added label.
std::vector<std::string> SilencedLabels(const v1::Update& update, Alpha from, Alpha to);

}  // namespace noflip
