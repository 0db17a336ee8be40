#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

// Work on a whole data folder, from outside its server. Both functions change no record or blob,
// and are safe while a server runs there: it only puts off removing blobs until they end.
namespace noflip {

struct StoreReport {
  size_t models = 0;
  size_t blobs = 0;  // Those that are intact, and their size.
  size_t bytes = 0;
  // A line for each fault of the registry, and for each damaged or missing blob with its users.
  std::vector<std::string> faults;
};

// Checks the registry, and each blob that it names against its digest.
absl::StatusOr<StoreReport> VerifyStore(const std::filesystem::path& folder);

// Makes `copy`, which must be new or empty, a data folder with all that `folder` held at one
// moment. It verifies on the way, and leaves out a damaged blob. After an error the copy is empty,
// and after a crash no server opens it.
absl::StatusOr<StoreReport> BackUpStore(const std::filesystem::path& folder,
                                        const std::filesystem::path& copy);

}  // namespace noflip
