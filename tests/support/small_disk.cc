// A library for LD_PRELOAD that makes the folder SMALL_DISK_FOLDER behave like a disk of
// SMALL_DISK_BYTES, without the privileges that mounting one takes. It replaces the calls with
// which noflip and SQLite grow files or ask for the free space. Usage is summed from the folder's
// files each time, so what another process writes or deletes there counts too.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

namespace fs = std::filesystem;

constexpr off_t kBlockBytes = 4096;

off_t Blocks(off_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

const char* Folder() { return std::getenv("SMALL_DISK_FOLDER"); }

off_t TotalBlocks() { return Blocks(std::stoll(std::getenv("SMALL_DISK_BYTES"))); }

bool IsOnDisk(const fs::path& path) {
  std::error_code ignored;
  return (fs::canonical(path, ignored).string() + "/").starts_with(Folder() + std::string("/"));
}

off_t FreeBlocks() {
  off_t free = TotalBlocks();
  std::error_code error;
  for (fs::recursive_directory_iterator at(Folder(), error), end; at != end; at.increment(error)) {
    struct stat file{};
    if (lstat(at->path().c_str(), &file) == 0 && S_ISREG(file.st_mode)) {
      free -= Blocks(file.st_size);
    }
  }
  return std::max<off_t>(free, 0);
}

// Returns how many of `count` bytes at `offset` fit in the file's own blocks and the free ones.
size_t Fitting(int descriptor, off_t offset, size_t count) {
  struct stat file{};
  if (fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode) ||
      !IsOnDisk("/proc/self/fd/" + std::to_string(descriptor))) {
    return count;
  }
  const off_t room = (Blocks(file.st_size) + FreeBlocks()) * kBlockBytes - offset;
  return std::min<size_t>(count, std::max<off_t>(room, 0));
}

ssize_t NoSpace() {
  errno = ENOSPC;
  return -1;
}

// Returns the C library's function that this library's hides.
template <typename Function>
Function* Real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

ssize_t write(int descriptor, const void* bytes, size_t count) {
  const size_t fitting = Fitting(descriptor, lseek(descriptor, 0, SEEK_CUR), count);
  if (fitting == 0 && count > 0) return NoSpace();
  return Real<decltype(write)>("write")(descriptor, bytes, fitting);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
  const size_t fitting = Fitting(descriptor, offset, count);
  if (fitting == 0 && count > 0) return NoSpace();
  return Real<decltype(pwrite)>("pwrite")(descriptor, bytes, fitting, offset);
}

ssize_t pwrite64(int descriptor, const void* bytes, size_t count, off64_t offset) {
  return pwrite(descriptor, bytes, count, offset);
}

int posix_fallocate(int descriptor, off_t offset, off_t count) {
  if (static_cast<off_t>(Fitting(descriptor, offset, count)) < count) return ENOSPC;
  return Real<int(int, off_t, off_t)>("posix_fallocate")(descriptor, offset, count);
}

int statvfs(const char* path, struct statvfs* disk) noexcept {
  const int result = Real<int(const char*, struct statvfs*)>("statvfs")(path, disk);
  if (result != 0 || !IsOnDisk(path)) return result;
  disk->f_bsize = disk->f_frsize = kBlockBytes;
  disk->f_blocks = TotalBlocks();
  disk->f_bfree = disk->f_bavail = FreeBlocks();
  return 0;
}

int statvfs64(const char* path, struct statvfs64* disk) noexcept {
  static_assert(sizeof(struct statvfs64) == sizeof(struct statvfs));
  return statvfs(path, reinterpret_cast<struct statvfs*>(disk));
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
