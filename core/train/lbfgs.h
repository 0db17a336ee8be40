#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/status.h"

namespace noflip {

// Returns a function's value at `x`, and sets its `gradient`. An error ends the search.
using Objective = absl::FunctionRef<absl::StatusOr<double>(const std::vector<double>& x,
                                                           std::vector<double>& gradient)>;

// Minimises a smooth convex function from `x` by L-BFGS, in at most `max_evaluations` of it.
absl::StatusOr<std::vector<double>> MinimizeLbfgs(Objective objective, std::vector<double> x,
                                                  int max_evaluations);

}  // namespace noflip
