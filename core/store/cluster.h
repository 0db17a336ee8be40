#pragma once

#include <memory>
#include <string>

#include "core/store/shared_blobs.h"

namespace noflip {

struct ClusterAddress {
  std::string database;  // postgresql://...
  std::string blobs;     // s3://...
};

// An open store on PostgreSQL and S3. The database and the bucket both hold the format version and
// one random store id. Comparing the ids keeps a database from being used with the bucket of
// another store.
struct Cluster {
  // If `create` is set and both places are unused, creates a store. A store of a newer format is
  // refused and left untouched.
  static absl::StatusOr<Cluster> Open(const ClusterAddress& address, bool create);

  std::unique_ptr<Database> database;
  std::unique_ptr<SharedBlobs> blobs;
};

}  // namespace noflip
