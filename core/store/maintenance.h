#pragma once

#include <filesystem>

#include "core/store/survey.h"

// Work on a whole data folder, from outside its server. Both functions change no record or blob,
// and are safe while a server runs there: it only puts off removing blobs until they end.
namespace noflip {

// Checks the registry, and each blob that it names against its digest.
absl::StatusOr<StoreReport> VerifyStore(const std::filesystem::path& folder);

// Makes `copy`, which must be new or empty, a data folder with all that `folder` held at one
// moment. It verifies on the way, and leaves out a damaged blob. After an error the copy is empty,
// and after a crash no server opens it.
absl::StatusOr<StoreReport> BackUpStore(const std::filesystem::path& folder,
                                        const std::filesystem::path& copy);

}  // namespace noflip
