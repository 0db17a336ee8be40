#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "core/store/database.h"

namespace noflip {

// Opens the database in `file`, and creates it if it is missing.
absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(const std::filesystem::path& file);

// These two change nothing in `file`, and work while another process writes to it.
absl::StatusOr<std::unique_ptr<Database>> OpenSqliteToRead(const std::filesystem::path& file);
// Writes a consistent snapshot of the database to the new file `copy`, and syncs it.
absl::Status CopySqlite(const std::filesystem::path& file, const std::filesystem::path& copy);

}  // namespace noflip
