#pragma once

#include <filesystem>
#include <fstream>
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
#include "core/store/shared_blobs.h"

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
  BlobWriter(std::filesystem::path folder, AtomicFile file)
      : folder_(std::move(folder)), file_(std::move(file)) {}
  absl::Status Append(std::string_view bytes);

 private:
  friend class Blobs;

  std::filesystem::path folder_;
  AtomicFile file_;
  Sha256 hash_;
};

// The mode of a blob's file: only its owner reads it, and nobody writes it.
inline constexpr int kBlobMode = 0400;

// Immutable files named by their SHA-256, in a folder of the data folder. Thread-safe.
//
// What is read is a copy in memory, so no later change to a file changes an answer. A write that
// would take the room that CheckDiskRoom keeps is RESOURCE_EXHAUSTED.
class Blobs {
 public:
  // Removes what interrupted writes have left in `folder`.
  static absl::StatusOr<std::unique_ptr<Blobs>> Open(const std::filesystem::path& folder);
  explicit Blobs(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // From now on blobs are written through to `shared`, and fetched from there. Collect then also
  // cuts the folder down to `most_bytes`, by removing what was read longest ago. Call it first.
  void ActAsCache(std::unique_ptr<SharedBlobs> shared, size_t most_bytes);
  bool is_cache() const { return shared_ != nullptr; }
  int64_t outages() const { return shared_ ? shared_->outages() : 0; }

  absl::StatusOr<HeldBlobs> Put(const Files& files);
  absl::StatusOr<BlobWriter> StartWriting() const;
  absl::StatusOr<HeldBlobs> Finish(const std::string& name, BlobWriter writer);

  // Checks a blob against its digest when it is first read, and again if its file has changed:
  // DATA_LOSS if it is damaged.
  absl::StatusOr<Bytes> Get(const std::string& digest);
  absl::StatusOr<Files> Get(const Attachments& attachments);
  // Checks it in the same way, without keeping it in memory.
  absl::Status Verify(const std::string& digest);
  // As Verify; but a cache only asks whether the shared store has it.
  absl::Status Probe(const std::string& digest) {
    return shared_ ? shared_->Probe(digest) : Verify(digest);
  }
  // Verifies it, for reading a part.
  absl::StatusOr<std::ifstream> OpenStream(const std::string& digest);

  // Tells it the blobs that the registry refers to at its start. Those of them that were set aside
  // are taken back. If the folder has others, the registry may be an older copy, whose `uploads` a
  // newer one has made into checkpoints or datasets. Those are then not adopted.
  absl::Status Adopt(const std::set<std::string>& digests, const std::set<std::string>& uploads);

  // Removes each blob that is not held and for which `needed` says false. One that was neither
  // adopted nor written here may belong to a newer registry, so it is set aside instead.
  absl::Status Collect(const std::function<absl::StatusOr<bool>(const std::string&)>& needed);
  // While the result lives, Collect removes nothing, in any process. Waits for any other pause.
  absl::StatusOr<std::shared_ptr<void>> PauseCollection() const;

  bool Has(const std::string& digest) const;  // In the folder.
  int64_t TotalBytes() const;
  int64_t CountSetAside() const;

 private:
  absl::Status VerifyFile(const std::string& digest);
  absl::Status Fetch(const std::string& digest);
  absl::Status Remove(const std::string& digest);  // With the lock held.
  std::filesystem::path SetAsideFolder() const { return folder_.parent_path() / "set-aside"; }
  absl::Status Share(const std::string& digest, std::string_view content, HeldBlobs& held);
  // Those that a cache has no room for.
  std::set<std::string> Surplus();
  void Hold(const std::string& name, const std::string& digest, HeldBlobs& held);
  // As Hold, for a blob that is to be written. True if it is there already, and intact.
  bool HoldToWrite(const std::string& name, const std::string& digest, HeldBlobs& held);
  bool IsIntact(const std::string& digest);
  void MarkIntact(const std::string& digest, std::string stamp);
  // Changes whenever the blob's file is written to or replaced. Empty if it is missing.
  std::string Stamp(const std::string& digest) const;

  const std::filesystem::path folder_;
  std::unique_ptr<SharedBlobs> shared_;
  size_t most_bytes_ = SIZE_MAX;
  std::mutex mutex_;
  std::map<std::string, uint64_t> last_use_;
  uint64_t uses_ = 0;
  std::map<std::string, std::weak_ptr<void>> holds_;
  std::map<std::string, std::string> intact_;   // The stamps that they had then.
  std::map<std::string, std::string> damaged_;  // Likewise.
  std::set<std::string> known_;                 // Those that were adopted or written here.
};

// Stands for the names and contents of `files`.
std::string DigestOf(const Attachments& files);

}  // namespace noflip
