#include "core/base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"

namespace noflip {
namespace {

namespace fs = std::filesystem;

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : fs::path(".");
}

absl::Status LastError(std::string_view action, const fs::path& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", action, " ", path.string()));
}

absl::Status SyncFolder(const fs::path& folder) {
  const int file = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (file < 0) return LastError("open", folder);
  const absl::Cleanup closer = [file] { close(file); };
  return fsync(file) == 0 ? absl::OkStatus() : LastError("sync", folder);
}

}  // namespace

absl::StatusOr<AtomicFile> AtomicFile::Create(const fs::path& folder, int mode) {
  std::random_device random;
  fs::path temporary = folder / absl::StrCat(".partial-", random(), "-", random());
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (file < 0) return LastError("create a file in", folder);
  return AtomicFile(file, std::move(temporary));
}

AtomicFile::AtomicFile(int file, fs::path temporary)
    : file_(file), temporary_(std::move(temporary)) {}

AtomicFile::AtomicFile(AtomicFile&& other) noexcept
    : file_(std::exchange(other.file_, -1)), temporary_(std::exchange(other.temporary_, {})) {}

AtomicFile::~AtomicFile() {
  if (file_ >= 0) close(file_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status AtomicFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return LastError("write in", FolderOf(temporary_));
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status AtomicFile::Commit(const fs::path& path) {
  if (fsync(file_) != 0) return LastError("sync", path);
  if (rename(temporary_.c_str(), path.c_str()) != 0) return LastError("write", path);
  temporary_.clear();
  return SyncFolder(FolderOf(path));
}

absl::Status WriteFileAtomically(const fs::path& path, std::string_view content, int mode) {
  ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(FolderOf(path), mode));
  RETURN_IF_ERROR(file.Append(content));
  return file.Commit(path);
}

absl::Status CreateFolder(const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_directory(folder, ignored)) return absl::OkStatus();
  const fs::path parent = FolderOf(folder);
  if (parent != folder) RETURN_IF_ERROR(CreateFolder(parent));
  if (mkdir(folder.c_str(), 0777) != 0) {
    absl::Status failure = LastError("create the folder", folder);
    if (!fs::is_directory(folder, ignored)) return failure;
  }
  return SyncFolder(parent);
}

std::vector<fs::path> ListFolder(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  return paths;
}

}  // namespace noflip
