#pragma once

#include <string>

#include "noflip/v1/update.pb.h"

namespace noflip::client {

// The changes of meaning that an update found, with the accuracy on changed and unchanged dev rows
// at each alpha. Empty if it found none.
std::string DescribeConflicts(const v1::Update& update);

// " --confirm LABEL" for each change that has to be confirmed before the update is released.
std::string ConfirmFlags(const v1::Update& update);

}  // namespace noflip::client
