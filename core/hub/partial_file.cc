#include "core/hub/partial_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "core/base/status.h"

namespace noflip {

namespace fs = std::filesystem;

fs::path PartialFile::PathFor(const fs::path& destination) {
  return destination.string() + ".partial";
}

absl::StatusOr<PartialFile> PartialFile::Open(const fs::path& destination) {
  const fs::path path = PathFor(destination);
  PartialFile partial(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
                      destination);
  RETURN_IF_ERROR(partial.Check(partial.file_ >= 0));
  partial.size_ = lseek(partial.file_, 0, SEEK_END);
  RETURN_IF_ERROR(partial.Check(partial.size_ >= 0));
  return partial;
}

PartialFile::PartialFile(int file, fs::path destination)
    : file_(file), destination_(std::move(destination)) {}

PartialFile::PartialFile(PartialFile&& other) noexcept
    : file_(std::exchange(other.file_, -1)),
      destination_(std::move(other.destination_)),
      size_(other.size_) {}

PartialFile::~PartialFile() {
  if (file_ >= 0) close(file_);
}

absl::Status PartialFile::Check(bool succeeded) const {
  if (succeeded) return absl::OkStatus();
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot write ", destination_.string()));
}

absl::Status PartialFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file_, bytes.data(), bytes.size()));
    RETURN_IF_ERROR(Check(written >= 0));
    bytes.remove_prefix(written);
    size_ += written;
  }
  return absl::OkStatus();
}

absl::Status PartialFile::Clear() {
  size_ = 0;
  return Check(ftruncate(file_, 0) == 0);
}

absl::Status PartialFile::Commit() {
  return Check(fsync(file_) == 0 &&
               rename(PathFor(destination_).c_str(), destination_.c_str()) == 0);
}

}  // namespace noflip
