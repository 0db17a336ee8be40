#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/bytes.h"
#include "core/hub/hub_options.h"
#include "core/hub/repo_name.h"

namespace noflip {

// One model's place in noflip's cache and in Hugging Face's. Threads and processes may share them.
//
// noflip's has a folder OWNER--NAME@COMMIT for each commit. That holds the files, and once all are
// verified, a receipt for each revision that led there, which lists their names and sizes. Writing
// and evicting lock the folder. Reading needs no lock, since a mapped file outlives its name.
class ModelCache {
 public:
  // While it lives, nobody else writes or evicts the folder.
  using Lock = std::shared_ptr<const void>;

  // `options` must outlive this object.
  ModelCache(const HubOptions& options, RepoName name)
      : options_(options), name_(std::move(name)) {}

  // The commits that the revision may stand for without asking the hub, the latest news first.
  std::vector<std::string> KnownCommits() const;

  // The commit's folder in Hugging Face's cache, if the options name that cache.
  std::optional<std::filesystem::path> SnapshotOf(const std::string& commit) const;

  // Where a file may be: in noflip's cache, then in Hugging Face's.
  std::vector<std::filesystem::path> PlacesOf(const std::string& commit,
                                              const std::string& file) const;

  // The model as its receipt lists it, if all of it is still there. Counts as a use.
  std::optional<Files> Recall(const std::string& commit) const;

  // Creates and locks the commit's folder. Calls `tick` while it waits, and ends with its error.
  absl::StatusOr<Lock> Acquire(const std::string& commit,
                               const std::function<absl::Status()>& tick) const;

  // Writes the receipts. Needs the lock.
  absl::Status Remember(const std::string& commit, const Files& files) const;

  // Evicts the least recently used folders that are not locked, until `bytes` more fit the bound.
  void MakeRoom(int64_t bytes) const;

 private:
  std::filesystem::path FolderOf(const std::string& commit) const;
  std::filesystem::path HuggingFaceFolder() const;

  const HubOptions& options_;
  RepoName name_;
};

}  // namespace noflip
