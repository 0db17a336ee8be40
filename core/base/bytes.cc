#include "core/base/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace noflip {

Bytes::Bytes(std::string content) {
  auto owned = std::make_shared<const std::string>(std::move(content));
  view_ = *owned;
  owner_ = std::move(owned);
}

absl::StatusOr<Bytes> Bytes::Read(const std::filesystem::path& path) { return Load(path, true); }

absl::StatusOr<Bytes> Bytes::Map(const std::filesystem::path& path) { return Load(path, false); }

absl::StatusOr<Bytes> Bytes::Load(const std::filesystem::path& path, bool copy) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return absl::ErrnoToStatus(errno, path.string());
  const absl::Cleanup closer = [file] { close(file); };
  struct stat info{};
  if (fstat(file, &info) != 0) return absl::ErrnoToStatus(errno, path.string());
  if (!S_ISREG(info.st_mode)) {
    return absl::InvalidArgumentError(absl::StrCat(path.string(), ": not a regular file"));
  }
  Bytes bytes;
  const auto size = static_cast<size_t>(info.st_size);
  if (size == 0) return bytes;
  void* start =
      copy ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
           : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) return absl::ErrnoToStatus(errno, path.string());
  bytes.owner_ = std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); });
  size_t filled = copy ? 0 : size;
  if (copy) madvise(start, size, MADV_HUGEPAGE);  // Fewer page faults make the copy faster.
  while (filled < size) {
    const ssize_t got = read(file, static_cast<char*>(start) + filled, size - filled);
    if (got == 0) break;  // The file has shrunk.
    if (got < 0 && errno != EINTR) return absl::ErrnoToStatus(errno, path.string());
    if (got > 0) filled += got;
  }
  bytes.view_ = {static_cast<const char*>(start), filled};
  return bytes;
}

}  // namespace noflip
