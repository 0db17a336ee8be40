#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "core/store/database.h"

namespace noflip {

// Opens the database in `file`, and creates it if it is missing.
absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::filesystem::path& file);

}  // namespace noflip
