#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/flips/answer_table.h"
#include "noflip/v1/update.pb.h"

// Finds a loss barrier: a range of alpha in which the blend is worse than both old and new. The
// table must have losses, and columns from alpha 0 to 1. Only rows that have a loss under both
// models are read, because a label that only one model knows would otherwise look like a barrier.
namespace noflip {

// Returns the mean loss of each column, or an empty vector if no row has a loss under both models.
std::vector<double> MeanLosses(const AnswerTable& dev);

// A blend is worse than both models if it is a point less accurate than each, ignoring min_score.
// It is also worse if its loss is 0.1 above that of each model and of the columns next to them, and
// it is not more accurate than both.
//
// There is a barrier if some column is worse by three paired standard errors. The barrier spans all
// such columns, and extends outwards over those that are worse by one standard error.
std::optional<v1::Barrier> FindBarrier(const AnswerTable& dev);

// An update without a barrier has the default message, which contains no alpha.
inline bool IsInside(const v1::Barrier& barrier, double alpha) {
  return alpha > barrier.low() && alpha < barrier.high();
}

// Returns a sentence such as "alpha 0.5 lies inside the loss barrier of u2: ...".
std::string DescribeInsideBarrier(const v1::Update& update, double alpha);

}  // namespace noflip
