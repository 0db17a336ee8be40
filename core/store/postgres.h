#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/store/database.h"

namespace noflip {

// Opens the schema `noflip` of the database at `url`. A missing one is made if `create`, and else
// NOT_FOUND. Any number of processes may open it: their writes take turns.
absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url, bool create);

}  // namespace noflip
