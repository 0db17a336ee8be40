#include "core/store/disk_space.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"

namespace noflip {
namespace {

namespace fs = std::filesystem;

constexpr size_t kReservedBytes = 16 << 20;
// This is enough for a rollback that rewrites 1,000 pins of the largest size.
constexpr off_t kBallastBytes = 4 << 20;

}  // namespace

absl::Status ExplainFullDisk(const absl::Status& written) {
  // A write past the process's file size limit fails with OUT_OF_RANGE.
  if (!absl::IsResourceExhausted(written) && !absl::IsOutOfRange(written)) return written;
  return absl::ResourceExhaustedError(
      absl::StrCat("the data folder's disk is full (", written.message(),
                   "); free some space, or delete updates or datasets, or purge models"));
}

absl::Status CheckDiskSpace(const fs::path& data_folder, size_t bytes) {
  std::error_code unknown;
  const fs::space_info space = fs::space(data_folder, unknown);
  if (unknown || space.capacity == 0) return absl::OkStatus();
  const size_t registry = fs::file_size(data_folder / "registry.db", unknown);
  const size_t reserved = kReservedBytes + (unknown ? 0 : 2 * registry);
  if (space.available >= bytes + reserved) return absl::OkStatus();
  return ExplainFullDisk(absl::ResourceExhaustedError(
      absl::StrCat("its last ", reserved >> 20, " MiB are kept for rollbacks and deletes")));
}

void CreateBallastFile(const fs::path& data_folder) {
  const fs::path path = data_folder / "ballast";
  if (access(path.c_str(), F_OK) == 0 || !CheckDiskSpace(data_folder, kBallastBytes).ok()) return;
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return;
  if (posix_fallocate(file, 0, kBallastBytes) != 0) unlink(path.c_str());
  close(file);
}

bool RemoveBallastFile(const fs::path& data_folder) {
  return unlink((data_folder / "ballast").c_str()) == 0;
}

}  // namespace noflip
