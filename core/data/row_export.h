#pragma once

#include <string>
#include <string_view>

#include "noflip/v1/dataset.pb.h"

namespace noflip {

// The content of a file that ReadRowFile reads back: CSV or TSV if `path` ends so, else JSON Lines.
std::string FormatRowFile(const v1::Rows& rows, std::string_view path);

}  // namespace noflip
