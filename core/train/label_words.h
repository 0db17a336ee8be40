#pragma once

#include <string>
#include <string_view>

#include "core/train/train.h"

namespace noflip {

// A label's name as a text: "card_arrival" and "CardArrival" give "card arrival". Empty for one
// that says nothing, such as "17", "B2" or "LABEL_3".
std::string WordsOfLabel(std::string_view label);

// Returns each label's name as one more example of it, unless that text is among the examples or
// the `held_out` texts already. Pairs of texts get none.
std::vector<Example> LabelsAsRows(std::span<const Example> examples,
                                  std::span<const std::string_view> held_out);

}  // namespace noflip
