#include "core/store/cluster.h"

#include "core/base/hash.h"
#include "core/base/status.h"
#include "core/store/format.h"
#include "core/store/kinds.h"
#include "core/store/postgres.h"

namespace noflip {
namespace {

// Empty if the bucket has none.
absl::StatusOr<std::string> ReadMark(Bucket& bucket) {
  std::string mark;
  absl::Status status = bucket.Get("format", [&](std::string_view piece) {
    if (mark.size() < 1024) mark += piece;
    return absl::OkStatus();
  });
  if (status.ok() || absl::IsNotFound(status)) return mark;
  return status;
}

// The store's random name, which follows the format line.
std::string_view NameIn(std::string_view mark) { return mark.substr(mark.find('\n') + 1); }

absl::Status Mismatch(const Bucket& bucket) {
  return absl::FailedPreconditionError(
      absl::StrCat(bucket.url(),
                   " and this database are not one store; check the URLs of both. A new "
                   "store needs an unused database and an unused prefix"));
}

}  // namespace

absl::StatusOr<Cluster> Cluster::Open(const ClusterAddress& address, bool create) {
  ASSIGN_OR_RETURN(std::unique_ptr<Bucket> bucket, Bucket::Open(address.blobs));
  // The database is marked first, so it is read last.
  ASSIGN_OR_RETURN(std::string in_bucket, ReadMark(*bucket));
  Cluster cluster;
  ASSIGN_OR_RETURN(cluster.database, OpenPostgres(address.database, create));
  const Key key{std::string(kFormatKind), "", ""};
  std::string mark;
  bool has_blobs = false;
  RETURN_IF_ERROR(cluster.database->Write([&](Transaction& records) {
    mark = records.Get(key).value_or("");
    has_blobs = records.Count(kObjectKind, "") > 0;
    if (!mark.empty()) return absl::OkStatus();
    if (!create || !in_bucket.empty()) return Mismatch(*bucket);
    mark = absl::StrCat(FormatLine(), RandomName(), "\n");
    records.Put(key, mark);
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(About("the database", CheckFormatLine(mark.substr(0, mark.find('\n')))));
  if (in_bucket.empty()) {  // Another process may have been setting it up.
    ASSIGN_OR_RETURN(in_bucket, ReadMark(*bucket));
  }
  if (in_bucket.empty() ? has_blobs || !create : NameIn(in_bucket) != NameIn(mark)) {
    return Mismatch(*bucket);
  }
  // A server raises an older format, so that no older noflip starts on what it goes on to write.
  const std::string current = absl::StrCat(FormatLine(), NameIn(mark));
  if (create && mark != current) {
    RETURN_IF_ERROR(cluster.database->Write([&](Transaction& records) {
      records.Put(key, current);
      return absl::OkStatus();
    }));
  }
  if (create && in_bucket != current) {
    RETURN_IF_ERROR(bucket->Put("format", current, Sha256Hex(current)));
  }
  cluster.blobs = std::make_unique<SharedBlobs>(*cluster.database, std::move(bucket));
  return cluster;
}

}  // namespace noflip
