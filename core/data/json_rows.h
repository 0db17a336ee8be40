#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"
#include "noflip/v1/dataset.pb.h"

namespace noflip {

// Tells JSON from a table or prose that starts with a bracket, as in "[urgent] call me".
bool LooksLikeJson(std::string_view text);

// The rows of JSON Lines or of a JSON array. A row is an object, or a string for a text alone.
absl::StatusOr<std::vector<RawRow>> ParseJsonRows(std::string_view text, const RowFormat& format);

// One line of JSON Lines, with the text and whatever else is set.
std::string JsonLine(const v1::Row& from);

}  // namespace noflip
