#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/store/database.h"

// What the work on a whole store shares, whether that is a data folder or a cluster's.
namespace noflip {

struct StoreReport {
  size_t models = 0;
  size_t blobs = 0;  // Those that are intact, and their size.
  size_t bytes = 0;
  // A line for each fault of the registry, and for each damaged or missing blob with its users.
  std::vector<std::string> faults;
  size_t set_aside = 0;  // Files in a data folder's set-aside/.
};

struct BlobState {
  size_t bytes = 0;
  std::string fault;
};

// Checks the records, and then has `visit` look at each blob that they name.
absl::StatusOr<StoreReport> SurveyStore(
    Database& database,
    const std::function<absl::StatusOr<BlobState>(const std::string& digest)>& visit);

// Calls `fill` once `folder` is there, empty and private, and empties it again if that fails.
absl::StatusOr<StoreReport> FillBackup(const std::filesystem::path& folder,

                                       const std::function<absl::StatusOr<StoreReport>()>& fill);

}  // namespace noflip
