#pragma once

#include <string>
#include <vector>

#include "core/store/registry.h"

namespace noflip {

// Looks at the files that a model needs to go on serving, to show its figures, to be updated and to
// be rolled back. A file that has not changed since the last look is not read again.
absl::StatusOr<std::vector<v1::Problem>> FindProblems(Registry& registry, const std::string& model);

}  // namespace noflip
