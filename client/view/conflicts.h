#pragma once

#include <string>

#include "noflip/v1/update.pb.h"

namespace noflip::client {

// What an update found of changes of meaning, and its parts of dev along alpha. Empty without any.
std::string DescribeConflicts(const v1::Update& update);

// " --confirm LABEL" for each change that has to be confirmed before the update is released.
std::string ConfirmFlags(const v1::Update& update);

}  // namespace noflip::client
