#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <type_traits>

#include "core/store/blobs.h"
#include "core/store/catalog.h"
#include "core/store/cluster.h"
#include "core/store/database.h"
#include "core/store/disk_space.h"
#include "core/store/retention.h"

namespace noflip {

// Everything that the server stores: resources in a database, and their content in blobs. A process
// has one Registry, which owns both. Thread-safe; the database and the blobs do their own locking.
class Registry {
 public:
  // Opens or creates a data folder, and locks it against other processes. A folder of a newer
  // format is refused and left untouched, and an older one is upgraded. `keep` is passed to
  // SetDefaultKeep.
  static absl::StatusOr<std::unique_ptr<Registry>> Open(const std::filesystem::path& folder,
                                                        int keep = kDefaultKeep);

  // Opens or creates a store that other processes share. Its blobs are cached in `folder`.
  static absl::StatusOr<std::unique_ptr<Registry>> Open(const ClusterAddress& address,
                                                        const std::filesystem::path& folder,
                                                        size_t cache_bytes,
                                                        int keep = kDefaultKeep);

  // Returns an error unless `folder` is a complete data folder in a format that this build reads.
  static absl::Status CheckFolder(const std::filesystem::path& folder);

  Registry(std::filesystem::path folder, std::shared_ptr<void> lock,
           std::unique_ptr<Database> database, std::unique_ptr<Blobs> blobs);

  template <typename Body>
  using Result = std::invoke_result_t<Body, Catalog&>;

  // These run `body` in one transaction. It takes a Catalog& and returns a Status or StatusOr,
  // which is passed on. It must be quick, and must call neither the registry nor the blobs.
  template <typename Body>
  Result<Body> Read(const Body& body) {
    return Transact(&Database::Read, body);
  }
  template <typename Body>
  Result<Body> Write(const Body& body) {
    return Transact(&Database::Write, body);
  }

  // The same as Write, for a release or a delete, which must work on a full disk. If the disk is
  // full, it removes the ballast file and runs `body` again.
  template <typename Body>
  Result<Body> WriteUrgently(const Body& body) {
    Result<Body> result = Write(body);
    return absl::IsResourceExhausted(StatusOf(result)) && RemoveBallastFile(folder_) ? Write(body)
                                                                                     : result;
  }
  // Call this before a write that makes the registry grow. It fails if the write would use the disk
  // space that is reserved for urgent writes.
  absl::Status CheckFreeSpace(size_t bytes = 0) const {
    return shared() ? absl::OkStatus() : CheckDiskSpace(folder_, bytes);
  }

  // The same as Write, for a `body` that returns a message. A retry of `call` gets the stored
  // message, and does not run `body` again.
  template <typename Message, typename Body>
  absl::StatusOr<Message> WriteIdempotently(const Call& call, std::string_view model,
                                            const Body& body) {
    return Write([&](Catalog& catalog) -> absl::StatusOr<Message> {
      ASSIGN_OR_RETURN(const std::optional<std::string> earlier, catalog.FindRetryResult(call));
      Message result;
      if (earlier) {
        catalog.Parse(*earlier, result);
        return result;
      }
      ASSIGN_OR_RETURN(result, body(catalog));
      catalog.SaveRetryResult(call, model, result.SerializeAsString());
      return result;
    });
  }

  template <typename Resource>
  absl::StatusOr<Resource> Get(std::string_view model, std::string_view id) {
    return Read([&](Catalog& catalog) { return catalog.Get<Resource>(model, id); });
  }

  template <typename Resource>
  absl::StatusOr<std::vector<Resource>> List(std::optional<std::string_view> model,
                                             int limit = INT_MAX) {
    return Read([&](Catalog& catalog) -> absl::StatusOr<std::vector<Resource>> {
      return catalog.List<Resource>(model, limit);
    });
  }

  // Whether other processes may write to this store.
  bool shared() const { return blobs_->is_cache(); }
  // The number of operations that have failed because the database or the bucket was unreachable.
  int64_t outages() const { return database_->outages() + blobs_->outages(); }

  Blobs& blobs() { return *blobs_; }
  absl::StatusOr<Bytes> ReadAttachment(const Key& key, std::string_view name);

  // Applies retention, and removes the blobs that nothing refers to. Every deletion is logged. A
  // failure is only logged too, since the next call tries again.
  void Collect();

 private:
  static absl::Status StatusOf(const absl::Status& status) { return status; }
  template <typename Value>
  static absl::Status StatusOf(const absl::StatusOr<Value>& result) {
    return result.status();
  }

  template <typename Body>
  Result<Body> Transact(absl::Status (Database::*run)(Database::Body), const Body& body) {
    std::optional<Result<Body>> result;
    const absl::Status status = ((*database_).*run)([&](Transaction& transaction) {
      Catalog catalog(transaction);
      result.emplace(body(catalog));
      return StatusOf(*result);
    });
    return status.ok() ? *std::move(result) : Result<Body>(status);
  }

  const std::filesystem::path folder_;
  std::shared_ptr<void> lock_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<Blobs> blobs_;
};

}  // namespace noflip
