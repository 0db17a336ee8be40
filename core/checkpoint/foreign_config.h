#pragma once

#include <string_view>

#include "absl/status/statusor.h"

// Checks of a config.json from elsewhere, for keys that make its model compute something other than
// transformers' own class does. WriteConfig writes none of these keys.
namespace noflip {

// Refuses an encoder with its own code, or with settings that ParseConfig has no field for.
absl::Status CheckStockEncoder(std::string_view config_json);

// Refuses what CheckHeadConfig does, a head with its own code, and one that shows a sign of
// being multi-label without saying so in problem_type.
absl::Status CheckStockHead(std::string_view config_json);

}  // namespace noflip
