#pragma once

#include <string>
#include <string_view>

#include "noflip/v1/dataset.pb.h"
#include "noflip/v1/review.pb.h"

namespace noflip {

// Formats rows so that ReadRowFile reads them back: as CSV or TSV if `path` has that extension, and
// otherwise as JSON Lines.
std::string FormatRowFile(const v1::Rows& rows, std::string_view path);

// Formats a sheet in the same way, with an empty label for each text.
std::string FormatReviewSheet(const v1::ReviewSheet& sheet, std::string_view path);

}  // namespace noflip
