#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/atomic_file.h"
#include "core/base/bytes.h"
#include "core/base/hash.h"
#include "core/store/database.h"

namespace noflip {

// Blobs that are written and synced, by name. While a copy of this lives they are safe from
// collection, so keep it until the record that they are attached to is committed.
class HeldBlobs {
 public:
  const Attachments& digests() const { return digests_; }
  void Merge(const HeldBlobs& other);

 private:
  friend class Blobs;

  Attachments digests_;
  std::vector<std::shared_ptr<void>> holds_;
};

// A blob that arrives in pieces.
class BlobWriter {
 public:
  explicit BlobWriter(AtomicFile file) : file_(std::move(file)) {}
  absl::Status Append(std::string_view bytes);

 private:
  friend class Blobs;

  AtomicFile file_;
  Sha256 hash_;
};

// Immutable files named by their SHA-256. Thread-safe.
class Blobs {
 public:
  // Removes what interrupted writes have left in `folder`.
  static absl::StatusOr<std::unique_ptr<Blobs>> Open(const std::filesystem::path& folder);
  explicit Blobs(std::filesystem::path folder) : folder_(std::move(folder)) {}

  absl::StatusOr<HeldBlobs> Put(const Files& files);
  absl::StatusOr<BlobWriter> StartWriting() const;
  absl::StatusOr<HeldBlobs> Finish(const std::string& name, BlobWriter writer);

  // Checks a blob against its digest the first time that it is read: DATA_LOSS if it is damaged.
  absl::StatusOr<Bytes> Get(const std::string& digest);
  absl::StatusOr<Files> Get(const Attachments& attachments);

  // Removes each blob that is not held and for which `needed` says false.
  absl::Status Collect(const std::function<absl::StatusOr<bool>(const std::string&)>& needed);

  bool Has(const std::string& digest) const;
  int64_t TotalBytes() const;

 private:
  // Adds a hold to `held`. True if the blob is already there, and known to be intact.
  bool Hold(const std::string& name, const std::string& digest, HeldBlobs& held);
  bool IsIntact(const std::string& digest);
  void MarkIntact(const std::string& digest);

  const std::filesystem::path folder_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<void>> holds_;
  std::set<std::string> intact_;
};

// Stands for the names and contents of `files`.
std::string DigestOf(const Attachments& files);

}  // namespace noflip
