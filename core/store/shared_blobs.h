#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "core/store/bucket.h"
#include "core/store/database.h"

namespace noflip {

// Blobs in a bucket that several processes share. Thread-safe.
//
// The database decides what exists: a record names each blob's object, and each process lists its
// holds in another, which lapses an hour after its last renewal. No name of an object is used
// twice, so a deletion that comes late cannot take a blob that was stored again.
class SharedBlobs {
 public:
  using Hold = std::shared_ptr<void>;

  SharedBlobs(Database& database, std::unique_ptr<Bucket> bucket);
  ~SharedBlobs();

  // Uploads the blob unless it is there. No process collects it while the result lives.
  absl::StatusOr<Hold> Store(const std::string& digest, std::string_view content);
  // No process collects anything while the result lives.
  absl::StatusOr<Hold> HoldEverything();

  // DATA_LOSS, after `sink` has had the pieces, if the blob is missing or damaged.
  absl::Status Fetch(const std::string& digest, const Bucket::Sink& sink);
  // DATA_LOSS if it is missing. It reads nothing of it.
  absl::Status Probe(const std::string& digest);

  // Removes the blobs that are neither attached nor held. Once an hour it also counts the strays.
  absl::Status Collect();

  int64_t total_bytes() const { return total_bytes_; }  // At the last Collect.
  // Objects that the database does not know. They may belong to a newer database, so they stay.
  int64_t strays() const { return strays_; }
  int64_t outages() const { return bucket_->outages(); }

 private:
  Hold Take(const std::string& digest);
  absl::StatusOr<std::string> PathOfBlob(const std::string& digest);
  absl::Status Lost(const std::string& digest, const std::string& path, std::string_view how);
  void RecordHolds(Transaction& records);
  absl::Status CountStrays();

  Database& database_;
  const std::unique_ptr<Bucket> bucket_;
  const Key own_holds_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<void>> holds_;  // By digest; an empty one is everything.
  std::set<std::string> damaged_;
  std::chrono::steady_clock::time_point next_sweep_;
  std::atomic<int64_t> total_bytes_ = 0;
  std::atomic<int64_t> strays_ = 0;
  std::jthread renewer_;
};

// 128 random bits, in hex.
std::string RandomName();

}  // namespace noflip
