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

// One model's files in noflip's cache and in Hugging Face's. Threads and processes may share both.
//
// noflip's cache has a folder OWNER--NAME@COMMIT for each commit. Once all its files are verified,
// the folder also gets a receipt for each revision that resolved to it, which lists the files'
// names and sizes. Writing and evicting take a flock on the folder. Reading needs no lock, since a
// mapped file stays valid after it is deleted.
class ModelCache {
 public:
  // While it lives, nobody else writes or evicts the folder.
  using Lock = std::shared_ptr<const void>;

  // `options` must outlive this object.
  ModelCache(const HubOptions& options, RepoName name)
      : options_(options), name_(std::move(name)) {}

  // Returns the commits that the revision is known to have pointed to, the most recent first.
  std::vector<std::string> KnownCommits() const;

  // The commit's folder in Hugging Face's cache, if the options name that cache.
  std::optional<std::filesystem::path> SnapshotOf(const std::string& commit) const;

  // Returns the paths at which a file may be: first in noflip's cache, then in Hugging Face's.
  std::vector<std::filesystem::path> PathsOf(const std::string& commit,
                                             const std::string& file) const;

  // Returns the files that the commit's receipt lists, if all are still there, and marks the folder
  // as recently used.
  std::optional<Files> ReadCached(const std::string& commit) const;

  // Creates and locks the commit's folder. Calls `tick` while it waits, and stops if that fails.
  absl::StatusOr<Lock> Acquire(const std::string& commit,
                               const std::function<absl::Status()>& tick) const;

  // Records that `files` are the complete model. The caller must hold the folder's lock.
  absl::Status WriteReceipts(const std::string& commit, const Files& files) const;

  // Evicts the least recently used folders that are not locked, until `bytes` more fit the bound.
  void EvictToFit(int64_t bytes) const;

 private:
  std::filesystem::path FolderOf(const std::string& commit) const;
  std::filesystem::path HuggingFaceFolder() const;

  const HubOptions& options_;
  RepoName name_;
};

}  // namespace noflip
