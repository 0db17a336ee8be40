#include "core/store/blobs.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "absl/log/log.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/store/disk_space.h"

namespace noflip {
namespace {

namespace fs = std::filesystem;

// An empty marker file, named by this prefix and a digest, exists while a new blob waits for its
// record. After a crash, it shows that the blob is a leftover and not part of a newer registry.
constexpr std::string_view kUnrecordedPrefix = ".unrecorded-";

absl::Status LostBlob(const std::string& digest, std::string_view how) {
  return absl::DataLossError(absl::StrCat("blobs/", digest, " in the data folder is ", how,
                                          "; restore it from a backup, with `cp -f`"));
}

// Takes a flock on `folder`. Returns UNAVAILABLE if `how` has LOCK_NB and the lock is taken.
absl::StatusOr<std::shared_ptr<void>> LockBlobFolder(const fs::path& folder, int how) {
  const int file = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot open " + folder.string());
  std::shared_ptr<void> lock(nullptr, [file](void*) { close(file); });
  if (flock(file, how) != 0) return absl::ErrnoToStatus(errno, "cannot lock " + folder.string());
  return lock;
}

bool IsPartial(const fs::path& file) { return file.filename().string().starts_with('.'); }

}  // namespace

void HeldBlobs::Merge(const HeldBlobs& other) {
  for (const auto& [name, digest] : other.digests_) digests_[name] = digest;
  holds_.insert(holds_.end(), other.holds_.begin(), other.holds_.end());
}

absl::Status BlobWriter::Append(std::string_view bytes) {
  RETURN_IF_ERROR(CheckDiskSpace(folder_.parent_path(), bytes.size()));
  hash_.Add(bytes);
  return ExplainFullDisk(file_.Append(bytes));
}

absl::StatusOr<std::unique_ptr<Blobs>> Blobs::Open(const fs::path& folder) {
  RETURN_IF_ERROR(CreateFolder(folder));
  auto blobs = std::make_unique<Blobs>(folder);
  const absl::MutexLock lock(blobs->mutex_);
  std::error_code ignored;
  for (const fs::path& file : ListFolder(folder)) {
    const std::string name = file.filename();
    if (name.starts_with(kUnrecordedPrefix))
      blobs->known_.insert(name.substr(kUnrecordedPrefix.size()));
    if (IsPartial(file)) {
      fs::remove(file, ignored);
    } else if (fs::is_regular_file(file, ignored)) {
      fs::permissions(file, fs::perms(kBlobMode), ignored);
    }
  }
  return blobs;
}

absl::Status Blobs::RegisterKnown(const std::set<std::string>& digests,
                                  const std::set<std::string>& uploads) {
  const absl::MutexLock lock(mutex_);
  known_.insert(digests.begin(), digests.end());
  bool all_known = true;
  for (const fs::path& file : ListFolder(folder_)) {
    all_known &= known_.contains(file.filename()) || uploads.contains(file.filename());
  }
  if (all_known) known_.insert(uploads.begin(), uploads.end());
  for (const fs::path& file : ListFolder(SetAsideFolder())) {
    const std::string digest = file.filename();
    if ((!digests.contains(digest) && !uploads.contains(digest)) || Has(digest)) continue;
    std::error_code error;
    fs::rename(file, folder_ / digest, error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot take back " + file.string());
    LOG(INFO) << "took back blobs/" << digest << ", which had been set aside";
  }
  return absl::OkStatus();
}

void Blobs::ActAsCache(std::unique_ptr<SharedBlobs> shared, size_t most_bytes) {
  shared_ = std::move(shared);
  most_bytes_ = most_bytes;
}

absl::StatusOr<HeldBlobs> Blobs::Put(const Files& files) {
  HeldBlobs held;
  for (const auto& [name, bytes] : files) {
    const std::string digest = Sha256Hex(bytes.view());
    RETURN_IF_ERROR(WriteThrough(digest, bytes.view(), held));
    if (HoldToWrite(name, digest, held)) continue;
    RETURN_IF_ERROR(CheckDiskSpace(folder_.parent_path(), bytes.size()));
    RETURN_IF_ERROR(
        ExplainFullDisk(WriteFileAtomically(folder_ / digest, bytes.view(), kBlobMode)));
    MarkIntact(digest);
  }
  return held;
}

absl::StatusOr<BlobWriter> Blobs::StartWriting() const {
  absl::StatusOr<AtomicFile> file = AtomicFile::Create(folder_, kBlobMode);
  RETURN_IF_ERROR(ExplainFullDisk(file.status()));
  return BlobWriter(folder_, *std::move(file));
}

absl::StatusOr<HeldBlobs> Blobs::Finish(const std::string& name, BlobWriter writer) {
  const std::string digest = writer.hash_.Finish();
  HeldBlobs held;
  if (!HoldToWrite(name, digest, held)) {
    RETURN_IF_ERROR(ExplainFullDisk(writer.file_.Commit(folder_ / digest)));
    MarkIntact(digest);
  }
  if (!shared_) return held;
  ASSIGN_OR_RETURN(const Bytes content, Bytes::Map(folder_ / digest));
  RETURN_IF_ERROR(WriteThrough(digest, content.view(), held));
  return held;
}

absl::Status Blobs::WriteThrough(const std::string& digest, std::string_view content,
                                 HeldBlobs& held) {
  if (!shared_) return absl::OkStatus();
  ASSIGN_OR_RETURN(held.holds_.emplace_back(), shared_->Store(digest, content));
  return absl::OkStatus();
}

absl::StatusOr<Bytes> Blobs::Get(const std::string& digest) {
  HeldBlobs held;
  if (shared_) Hold("", digest, held);
  RETURN_IF_ERROR(Verify(digest));
  absl::StatusOr<Bytes> bytes = Bytes::Read(folder_ / digest);
  if (absl::IsNotFound(bytes.status())) return LostBlob(digest, "missing");
  // The file may have changed while it was read.
  if (!bytes.ok() || IsIntact(digest) || Sha256Hex(bytes->view()) == digest) return bytes;
  return LostBlob(digest, "damaged");
}

absl::StatusOr<std::ifstream> Blobs::OpenStream(const std::string& digest) {
  HeldBlobs held;
  if (shared_) Hold("", digest, held);
  RETURN_IF_ERROR(Verify(digest));
  std::ifstream stream(folder_ / digest, std::ios::binary);
  if (!stream) return LostBlob(digest, "missing");
  return stream;
}

absl::Status Blobs::Verify(const std::string& digest) {
  const absl::Status status = VerifyFile(digest);
  return shared_ && absl::IsDataLoss(status) ? Fetch(digest) : status;
}

absl::Status Blobs::VerifyFile(const std::string& digest) {
  if (IsIntact(digest)) return absl::OkStatus();
  const std::string version = FileVersion(digest);
  if (version.empty()) return LostBlob(digest, "missing");
  if (const absl::MutexLock lock(mutex_);
      damaged_.contains(digest) && damaged_[digest] == version) {
    return LostBlob(digest, "damaged");
  }

  std::ifstream file(folder_ / digest, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read blobs/" + digest);
  Sha256 hash;
  std::string piece(1 << 18, '\0');
  while (file.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    hash.Add(std::string_view(piece).substr(0, file.gcount()));
  }
  const bool intact = hash.Finish() == digest;
  const absl::MutexLock lock(mutex_);
  (intact ? intact_ : damaged_)[digest] = version;
  return intact ? absl::OkStatus() : LostBlob(digest, "damaged");
}

absl::Status Blobs::Fetch(const std::string& digest) {
  absl::StatusOr<AtomicFile> file = AtomicFile::Create(folder_, kBlobMode);
  RETURN_IF_ERROR(ExplainFullDisk(file.status()));
  RETURN_IF_ERROR(shared_->Fetch(
      digest, [&](std::string_view piece) { return ExplainFullDisk(file->Append(piece)); }));
  RETURN_IF_ERROR(ExplainFullDisk(file->Commit(folder_ / digest)));
  MarkIntact(digest);
  return absl::OkStatus();
}

absl::StatusOr<Files> Blobs::Get(const Attachments& attachments) {
  Files files;
  for (const auto& [name, digest] : attachments) {
    ASSIGN_OR_RETURN(files[name], Get(digest));
  }
  return files;
}

absl::Status Blobs::Collect(const std::function<absl::StatusOr<bool>(const std::string&)>& needed) {
  const absl::StatusOr<std::shared_ptr<void>> unpaused = LockBlobFolder(folder_, LOCK_SH | LOCK_NB);
  if (absl::IsUnavailable(unpaused.status())) return absl::OkStatus();
  RETURN_IF_ERROR(unpaused.status());
  const std::set<std::string> evictable = FindEvictable();
  for (const fs::path& file : ListFolder(folder_)) {
    if (IsPartial(file)) continue;
    const std::string digest = file.filename();
    // A shared database may be slow to answer, so it is asked without the lock.
    if (shared_ && !evictable.contains(digest)) {
      ASSIGN_OR_RETURN(const bool keep, needed(digest));
      if (keep) continue;
    }
    // A writer commits its record before it drops its hold, and nobody can take a new hold while
    // this lock is held. So a blob that is neither held nor needed here is safe to remove.
    const absl::MutexLock lock(mutex_);
    if (std::error_code ignored; !fs::exists(fs::symlink_status(file, ignored))) {
      continue;  // Another collection has removed it since the folder was listed.
    }
    if (const auto hold = holds_.find(digest); hold != holds_.end()) {
      if (!hold->second.expired()) continue;
      holds_.erase(hold);
    }
    ASSIGN_OR_RETURN(const bool keep, shared_ ? false : needed(digest));
    if (keep) continue;
    RETURN_IF_ERROR(Remove(digest));
  }
  return shared_ ? shared_->Collect() : absl::OkStatus();
}

absl::Status Blobs::Remove(const std::string& digest) {
  intact_.erase(digest);
  damaged_.erase(digest);
  last_use_.erase(digest);
  const fs::path file = folder_ / digest;
  std::error_code error;
  if (shared_ || known_.contains(digest)) {
    if (fs::remove(file, error)) known_.erase(digest);
    LOG_IF(INFO, !shared_ && !error) << "deleted blobs/" << digest << ", which nothing uses";
  } else {
    RETURN_IF_ERROR(CreateFolder(SetAsideFolder()));
    fs::permissions(SetAsideFolder(), fs::perms::owner_all, error);
    fs::rename(file, SetAsideFolder() / digest, error);
    LOG_IF(WARNING, !error) << "moved blobs/" << Printable(digest)
                            << " to set-aside/, since the registry does not know it; if the "
                               "registry is an older copy, start on the newer one to take it back";
  }
  return error ? absl::ErrnoToStatus(error.value(), "cannot remove " + file.string())
               : absl::OkStatus();
}

int64_t Blobs::CountSetAside() const {
  return shared_ ? shared_->orphans() : std::ssize(ListFolder(SetAsideFolder()));
}

std::set<std::string> Blobs::FindEvictable() {
  if (!shared_) return {};
  std::vector<fs::path> files = ListFolder(folder_);
  std::erase_if(files, IsPartial);
  const absl::MutexLock lock(mutex_);
  std::ranges::sort(files, std::greater(), [&](const fs::path& file) {
    mutex_.AssertHeld();
    return last_use_[file.filename()];
  });
  std::set<std::string> evictable;
  for (size_t bytes = 0; const fs::path& file : files) {
    std::error_code gone;
    if (const auto size = fs::file_size(file, gone); !gone) bytes += size;
    if (bytes > most_bytes_) evictable.insert(file.filename());
  }
  return evictable;
}

absl::StatusOr<std::shared_ptr<void>> Blobs::PauseCollection() const {
  return LockBlobFolder(folder_, LOCK_EX);
}

bool Blobs::Has(const std::string& digest) const {
  std::error_code ignored;
  return fs::exists(folder_ / digest, ignored);
}

int64_t Blobs::TotalBytes() const {
  if (shared_) return shared_->total_bytes();
  int64_t total = 0;
  for (const fs::path& file : ListFolder(folder_)) {
    std::error_code gone;
    const auto size = fs::file_size(file, gone);
    if (!gone) total += static_cast<int64_t>(size);
  }
  return total;
}

void Blobs::Hold(const std::string& name, const std::string& digest, HeldBlobs& held) {
  const absl::MutexLock lock(mutex_);
  std::shared_ptr<void> hold = holds_[digest].lock();
  if (!hold) holds_[digest] = hold = std::make_shared<char>();
  if (shared_) last_use_[digest] = ++uses_;
  held.digests_[name] = digest;
  held.holds_.push_back(std::move(hold));
}

bool Blobs::HoldToWrite(const std::string& name, const std::string& digest, HeldBlobs& held) {
  Hold(name, digest, held);
  if (!shared_) {
    if (!Has(digest)) {
      const fs::path mark = folder_ / absl::StrCat(kUnrecordedPrefix, digest);
      std::ofstream(mark).close();
      held.holds_.emplace_back(nullptr, [mark](void*) { unlink(mark.c_str()); });
    }
    const absl::MutexLock lock(mutex_);
    known_.insert(digest);
  }
  return VerifyFile(digest).ok();
}

bool Blobs::IsIntact(const std::string& digest) {
  const absl::MutexLock lock(mutex_);
  const auto known = intact_.find(digest);
  return known != intact_.end() && known->second == FileVersion(digest);
}

void Blobs::MarkIntact(const std::string& digest) {
  std::string version = FileVersion(digest);
  const absl::MutexLock lock(mutex_);
  if (!version.empty()) intact_[digest] = std::move(version);
}

std::string Blobs::FileVersion(const std::string& digest) const {
  struct stat file{};
  if (stat((folder_ / digest).c_str(), &file) != 0) return "";
  return absl::StrCat(file.st_ino, " ", file.st_size, " ", file.st_ctim.tv_sec, " ",
                      file.st_ctim.tv_nsec);
}

std::string DigestOf(const Attachments& files) {
  Sha256 hash;
  for (const auto& [name, digest] : files) hash.Add(absl::StrCat(digest, "  ", name, "\n"));
  return hash.Finish();
}

}  // namespace noflip
