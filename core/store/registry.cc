#include "core/store/registry.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "absl/log/log.h"
#include "core/store/format.h"
#include "core/store/retention.h"
#include "core/store/sqlite.h"

namespace noflip {
namespace {

namespace fs = std::filesystem;

// The lock is on the folder itself, so taking it writes nothing.
absl::StatusOr<std::shared_ptr<void>> Lock(const fs::path& folder) {
  const int file = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot open the data folder");
  std::shared_ptr<void> lock(nullptr, [file](void*) { close(file); });
  if (flock(file, LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) return absl::ErrnoToStatus(errno, "cannot lock the data folder");
  return absl::FailedPreconditionError(
      "another noflip-server is using this data folder; stop it, or give another --data");
}

// Collection would empty a blobs folder that is someone else's.
bool IsUnused(const fs::path& folder) {
  std::error_code ignored;
  return !fs::exists(folder / "format", ignored) && !fs::exists(folder / "registry.db", ignored) &&
         !fs::exists(folder / "blobs", ignored);
}

absl::Status CheckFormat(const fs::path& folder) {
  const absl::StatusOr<Bytes> stamp = Bytes::Map(folder / "format");
  if (absl::IsNotFound(stamp.status())) {
    return absl::FailedPreconditionError(
        "it has no format file, so it is not a whole noflip data folder");
  }
  RETURN_IF_ERROR(stamp.status());
  RETURN_IF_ERROR(CheckFormatLine(stamp->view()));
  // A fresh registry would refer to nothing, and collection would remove every blob.
  std::error_code missing;
  if (fs::exists(folder / "blobs", missing) &&
      (fs::file_size(folder / "registry.db", missing) == 0 || missing)) {
    return absl::DataLossError(
        "its registry.db is missing or empty; keep this folder as it is, and start the server on a "
        "whole backup. An older registry.db copied here would have every newer file deleted");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Registry>> OpenFolder(const fs::path& folder, int keep) {
  RETURN_IF_ERROR(CreateFolder(folder));
  ASSIGN_OR_RETURN(std::shared_ptr<void> lock, Lock(folder));
  if (IsUnused(folder)) {
    RETURN_IF_ERROR(WriteFileAtomically(folder / "format", FormatLine()));
  }
  RETURN_IF_ERROR(CheckFormat(folder));
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, OpenSqlite(folder / "registry.db"));
  ASSIGN_OR_RETURN(std::unique_ptr<Blobs> blobs, Blobs::Open(folder / "blobs"));
  return std::make_unique<Registry>(std::move(lock), std::move(database), std::move(blobs), keep);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Registry>> Registry::Open(const fs::path& folder, int keep) {
  absl::StatusOr<std::unique_ptr<Registry>> registry = OpenFolder(folder, keep);
  if (!registry.ok()) return About(folder.string(), registry.status());
  return registry;
}

absl::StatusOr<std::unique_ptr<Registry>> Registry::Open(const ClusterAddress& address,
                                                         const fs::path& folder, size_t cache_bytes,
                                                         int keep) {
  const fs::path cache = folder / "cache";
  RETURN_IF_ERROR(CreateFolder(cache));
  absl::StatusOr<std::shared_ptr<void>> lock = Lock(folder);
  RETURN_IF_ERROR(About(folder.string(), lock.status()));
  ASSIGN_OR_RETURN(Cluster cluster, Cluster::Open(address, /*create=*/true));
  ASSIGN_OR_RETURN(std::unique_ptr<Blobs> blobs, Blobs::Open(cache));
  blobs->ActAsCache(std::move(cluster.blobs), cache_bytes);
  return std::make_unique<Registry>(*std::move(lock), std::move(cluster.database), std::move(blobs),
                                    keep);
}

absl::Status Registry::CheckFolder(const fs::path& folder) {
  return About(folder.string(), CheckFormat(folder));
}

Registry::Registry(std::shared_ptr<void> lock, std::unique_ptr<Database> database,
                   std::unique_ptr<Blobs> blobs, int keep)
    : lock_(std::move(lock)),
      database_(std::move(database)),
      blobs_(std::move(blobs)),
      keep_(keep) {}

absl::StatusOr<Bytes> Registry::ReadAttachment(const Key& key, std::string_view name) {
  ASSIGN_OR_RETURN(const std::string digest,
                   Read([&](Catalog& catalog) -> absl::StatusOr<std::string> {
                     return catalog.Attachment(key, name);
                   }));
  if (digest.empty()) {
    return absl::NotFoundError(absl::StrCat(key.kind, " ", key.name, " has no ", name, " kept"));
  }
  return blobs_->Get(digest);
}

void Registry::Collect() {
  absl::Status status = Write([this](Catalog& catalog) {
    ApplyRetention(catalog, keep_);
    return absl::OkStatus();
  });
  if (!absl::IsUnavailable(status))
    status.Update(blobs_->Collect([this](const std::string& digest) {
      return Read([&](Catalog& catalog) -> absl::StatusOr<bool> {
        return catalog.records().IsAttached(digest);
      });
    }));
  LOG_IF(WARNING, !status.ok()) << "could not reclaim disk: " << status.message();
}

}  // namespace noflip
