#include "server/auth/watched_files.h"

#include <utility>

#include "absl/log/log.h"
#include "core/base/credentials.h"
#include "core/base/periodic.h"
#include "core/base/status.h"

namespace noflip {
namespace {

// A change takes two readings, and docs/reference/server.md promises that it takes effect within a
// second.
constexpr std::chrono::milliseconds kReadEvery(300);

}  // namespace

absl::StatusOr<std::unique_ptr<WatchedFiles>> WatchedFiles::Start(
    std::vector<std::filesystem::path> files, Apply apply) {
  auto watched = std::make_unique<WatchedFiles>(std::move(files), std::move(apply));
  ASSIGN_OR_RETURN(const Contents contents, watched->Read());
  RETURN_IF_ERROR(watched->apply_(contents));
  watched->last_read_ = watched->last_tried_ = contents;
  watched->last_file_in_effect_ = contents.back();
  watched->watcher_ = RunPeriodically(kReadEvery, [self = watched.get()] { self->Poll(); });
  return watched;
}

absl::StatusOr<WatchedFiles::Contents> WatchedFiles::Read() const {
  Contents contents;
  for (const std::filesystem::path& file : files_) {
    std::error_code ignored;
    if (std::filesystem::is_other(file, ignored)) {
      return absl::InvalidArgumentError(file.string() +
                                        " is no regular file, so it cannot be read again");
    }
    ASSIGN_OR_RETURN(contents.emplace_back(), ReadCredentialFile(file));
  }
  return contents;
}

void WatchedFiles::Poll() {
  const absl::StatusOr<Contents> read = Read();
  if (std::exchange(last_read_, read) != read || read == last_tried_) return;
  last_tried_ = read;
  const absl::Status status = read.ok() ? apply_(*read) : read.status();
  LOG_IF(INFO, status.ok()) << "the new " << files_[0].string() << " is in effect";
  LOG_IF(ERROR, !status.ok()) << "the new credentials are refused: " << status.message();
  in_effect_ = status.ok();
  if (status.ok()) last_file_in_effect_ = read->back();
  last_file_refused_ = !status.ok() && (!read.ok() || read->back() != last_file_in_effect_);
}

}  // namespace noflip
