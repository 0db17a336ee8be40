#pragma once

#include <memory>
#include <string>

#include "core/store/shared_blobs.h"

namespace noflip {

struct ClusterAddress {
  std::string database;  // postgresql://...
  std::string blobs;     // s3://...
};

// A store on PostgreSQL and S3. Both hold its format and one random name, so that a database is
// never used with another's bucket, whose objects it would collect.
struct Cluster {
  // Where both are unused, makes a store if `create`. A newer format is refused untouched.
  static absl::StatusOr<Cluster> Open(const ClusterAddress& address, bool create);

  std::unique_ptr<Database> database;
  std::unique_ptr<SharedBlobs> blobs;
};

}  // namespace noflip
