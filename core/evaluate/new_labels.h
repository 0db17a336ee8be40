#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "noflip/v1/dataset.pb.h"

// Tells a label that rows add on purpose from one that comes by mistake.

namespace noflip {

// The fewest bytes to add, drop, replace or swap with their neighbour, to make one into the other.
size_t EditDistance(std::string_view a, std::string_view b);

// Refuses rows that give the indexes of a model's labels, where it has names for them.
absl::Status CheckNotNumbered(const std::set<std::string>& known, std::span<const v1::Row> rows);

// Refuses a label that only one text has, and that is made of other labels or is nearly spelt as
// one. Those others are `known`, or have several texts among `rows`.
absl::Status CheckNoMistypedLabel(std::set<std::string> known, std::span<const v1::Row> rows);

}  // namespace noflip
