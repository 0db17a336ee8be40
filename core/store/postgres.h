#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/store/database.h"

namespace noflip {

// Opens the schema `noflip` of the database at `url`. A missing schema is created if `create` is
// set, and is otherwise NOT_FOUND. Any number of processes may open it, and their writes are
// serialized by an advisory lock.
absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url, bool create);

}  // namespace noflip
