#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/flips/answer_table.h"
#include "noflip/v1/update.pb.h"

// An update's loss along alpha. These take a table with losses whose columns run from alpha 0 to 1,
// and read only the rows that have a loss at both ends, so that a fading label is no barrier.
namespace noflip {

// At each column. Empty if there are no such rows.
std::vector<double> MeanLosses(const AnswerTable& dev);

// A blend is worse than both ends if against each it loses a point of accuracy, whatever its
// scores; or if it adds 0.1 to the loss of each and of the column next to each, and is not more
// accurate than both. There is a barrier where that holds by three paired standard errors. It spans
// all such columns, and reaches outwards while it holds by one. Fewer than ten rows show none.
std::optional<v1::Barrier> FindBarrier(const AnswerTable& dev);

// Nothing is inside the barrier of an update that has none.
inline bool IsInside(const v1::Barrier& barrier, double alpha) {
  return alpha > barrier.low() && alpha < barrier.high();
}

// "alpha 0.5 lies inside the loss barrier of u2: ", and the barrier's summary.
std::string InsideBarrier(const v1::Update& update, double alpha);

}  // namespace noflip
