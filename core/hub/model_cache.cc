#include "core/hub/model_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "core/base/atomic_file.h"
#include "core/base/hash.h"
#include "core/base/status.h"
#include "core/hub/adapter.h"
#include "core/hub/pooling_file.h"

namespace noflip {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kFolderBytes = 4096;  // So that even empty folders count towards the bound.

// A receipt says that ReadModelFiles accepted a commit and chose these files. The number in its
// name goes up whenever that function looks for more files, so that the commit is asked about
// again.
std::string ReceiptName(std::string_view revision) {
  return absl::StrCat(".receipt3-", Sha256Hex(revision).substr(0, 32));
}

// Returns the commit in the name of a cache folder, or "" if the folder is not the cache's.
std::string CommitOf(const fs::path& folder) {
  const std::string name = folder.filename();
  const size_t at = name.find('@');
  return at != name.npos && IsCommit(name.substr(at + 1)) ? name.substr(at + 1) : "";
}

int64_t SizeOf(const fs::path& folder) {
  int64_t bytes = kFolderBytes;
  for (const fs::path& file : ListFolder(folder)) {
    struct stat info{};
    if (lstat(file.c_str(), &info) == 0) bytes += info.st_size;
  }
  return bytes;
}

struct Descriptor {
  int file;
  ~Descriptor() { close(file); }
};

// Returns null if someone else holds the lock, or has evicted the folder.
absl::StatusOr<ModelCache::Lock> TryLock(const fs::path& folder) {
  const int file = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  ModelCache::Lock lock;
  if (file >= 0) lock = std::make_shared<const Descriptor>(file);
  struct stat locked{};
  struct stat named{};
  if (file >= 0 && flock(file, LOCK_EX | LOCK_NB) == 0 && fstat(file, &locked) == 0 &&
      stat(folder.c_str(), &named) == 0) {
    return locked.st_ino == named.st_ino ? lock : nullptr;
  }
  const int error = errno;
  if (error == ENOENT || error == EWOULDBLOCK) return nullptr;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot lock ", folder.string()));
}

void Touch(const fs::path& path) {
  std::error_code ignored;  // A read-only cache is still usable.
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
}

}  // namespace

fs::path ModelCache::FolderOf(const std::string& commit) const {
  return options_.cache / absl::StrCat(name_.FolderName(), "@", commit);
}

fs::path ModelCache::HuggingFaceFolder() const {
  return options_.hugging_face_cache / absl::StrCat("models--", name_.FolderName());
}

std::vector<std::string> ModelCache::KnownCommits() const {
  if (IsCommit(name_.revision())) return {name_.revision()};
  std::multimap<fs::file_time_type, std::string, std::greater<>> by_time;
  const auto add = [&](const fs::path& evidence, std::string_view commit) {
    std::error_code error;
    const fs::file_time_type time = fs::last_write_time(evidence, error);
    if (!error && IsCommit(commit)) by_time.emplace(time, commit);
  };
  for (const fs::path& folder : ListFolder(options_.cache)) {
    const std::string commit = CommitOf(folder);
    if (folder == FolderOf(commit)) add(folder / ReceiptName(name_.revision()), commit);
  }
  if (!options_.hugging_face_cache.empty()) {
    const fs::path ref = HuggingFaceFolder() / "refs" / name_.revision();
    add(ref, absl::StripAsciiWhitespace(Bytes::Map(ref).value_or(Bytes()).view()));
  }
  std::vector<std::string> commits;
  commits.reserve(by_time.size());
  for (const auto& [time, commit] : by_time) commits.push_back(commit);
  return commits;
}

std::optional<fs::path> ModelCache::SnapshotOf(const std::string& commit) const {
  if (options_.hugging_face_cache.empty()) return std::nullopt;
  return HuggingFaceFolder() / "snapshots" / commit;
}

std::vector<fs::path> ModelCache::PathsOf(const std::string& commit,
                                          const std::string& file) const {
  // Our own folder is flat.
  std::vector<fs::path> paths = {FolderOf(commit) / absl::StrReplaceAll(file, {{"/", "--"}})};
  if (const auto snapshot = SnapshotOf(commit)) paths.push_back(*snapshot / file);
  return paths;
}

std::optional<Files> ModelCache::ReadCached(const std::string& commit) const {
  const Bytes receipt = Bytes::Map(FolderOf(commit) / ReceiptName(commit)).value_or(Bytes());
  Files files;
  for (const std::string_view line : absl::StrSplit(receipt.view(), '\n', absl::SkipEmpty())) {
    const auto [name, size] = std::pair<std::string, std::string>(absl::StrSplit(line, ' '));
    if (!IsPlainName(name) && name != kPoolingFile) return std::nullopt;
    for (const fs::path& path : PathsOf(commit, name)) {
      const absl::StatusOr<Bytes> bytes = Bytes::Map(path);
      if (bytes.ok() && absl::StrCat(bytes->size()) == size) files.emplace(name, *bytes);
    }
    if (!files.contains(name)) return std::nullopt;
  }
  if (!files.contains("config.json") && !files.contains(kAdapterConfigFile)) return std::nullopt;
  Touch(FolderOf(commit));
  return files;
}

absl::StatusOr<ModelCache::Lock> ModelCache::Acquire(
    const std::string& commit, const std::function<absl::Status()>& tick) const {
  while (true) {
    RETURN_IF_ERROR(CreateFolder(FolderOf(commit)));
    ASSIGN_OR_RETURN(Lock lock, TryLock(FolderOf(commit)));
    if (lock) return lock;
    RETURN_IF_ERROR(tick());
    absl::SleepFor(absl::Milliseconds(50));
  }
}

absl::Status ModelCache::WriteReceipts(const std::string& commit, const Files& files) const {
  std::string receipt;
  for (const auto& [name, bytes] : files) absl::StrAppend(&receipt, name, " ", bytes.size(), "\n");
  for (const std::string& revision : {commit, name_.revision()}) {
    const fs::path path = FolderOf(commit) / ReceiptName(revision);
    RETURN_IF_ERROR(WriteFileAtomically(path, receipt));
    Touch(path);  // The file system's own clock is too coarse to order quick calls.
  }
  Touch(FolderOf(commit));
  return absl::OkStatus();
}

void ModelCache::EvictToFit(int64_t bytes) const {
  std::multimap<fs::file_time_type, std::pair<fs::path, int64_t>> by_use;
  std::error_code ignored;
  for (const fs::path& folder : ListFolder(options_.cache)) {
    if (CommitOf(folder).empty()) continue;
    const int64_t size = SizeOf(folder);
    by_use.emplace(fs::last_write_time(folder, ignored), std::pair(folder, size));
    bytes += size;
  }
  for (const auto& [time, entry] : by_use) {
    if (bytes <= options_.max_cache_bytes) return;
    if (const Lock lock = TryLock(entry.first).value_or(nullptr)) {
      fs::remove_all(entry.first, ignored);
      bytes -= entry.second;
    }
  }
}

}  // namespace noflip
