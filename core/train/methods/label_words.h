#pragma once

#include <string>
#include <string_view>

namespace noflip {

// A label's name as a text: "card_arrival" and "CardArrival" give "card arrival". Empty for one
// that says nothing, such as "17", "B2" or "LABEL_3".
std::string WordsOfLabel(std::string_view label);

}  // namespace noflip
