#pragma once

#include <filesystem>

#include "core/store/cluster.h"
#include "core/store/survey.h"

// Work on a cluster's whole store, from outside its servers, which may go on meanwhile.
namespace noflip {

// As those of maintenance.h. The backup is a data folder.
absl::StatusOr<StoreReport> VerifyStore(const ClusterAddress& address);
absl::StatusOr<StoreReport> BackUpStore(const ClusterAddress& address,
                                        const std::filesystem::path& copy);

// Copies all that a data folder holds, which no server may be using, to a cluster's store that has
// no model and no job yet. The records arrive at once, last, and only if the report has no faults.
absl::StatusOr<StoreReport> MoveStore(const std::filesystem::path& folder,
                                      const ClusterAddress& address);

}  // namespace noflip
