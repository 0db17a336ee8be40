#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/data/row_format.h"

namespace noflip {

// Text as valid UTF-8, with LF at the ends of its lines and no byte order mark. `bytes` are in the
// encoding that their mark says, or else that the format names, or else UTF-8. Nothing is guessed.
absl::StatusOr<std::string> DecodeText(std::string bytes, const RowFormat& format);

}  // namespace noflip
