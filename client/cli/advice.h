#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace noflip::client {

// An error's message, with the CLI's flags and commands in its advice. The advice stays as it came
// if its reason is unknown here, as that of a newer server may be.
std::string DescribeError(const absl::Status& status);

// " --confirm LABEL", for a command line that a person will paste.
std::string ConfirmFlag(std::string_view label);

}  // namespace noflip::client
