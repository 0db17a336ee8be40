#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

namespace noflip {

// Converts `bytes` to valid UTF-8 with LF line ends and no byte order mark. The encoding is the one
// that a byte order mark gives, or else the one in `format`, or else UTF-8. It is never guessed.
absl::StatusOr<std::string> DecodeText(std::string bytes, const RowFormat& format);

}  // namespace noflip
