#include "core/store/blobs.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "core/base/status.h"

namespace noflip {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSpareBytes = 16 << 20;
constexpr size_t kSmallBytes = 1 << 20;  // Such as the dev answers that a release stores.

absl::Status Explained(const absl::Status& written) {
  // A file past the process's size limit is OUT_OF_RANGE.
  if (!absl::IsResourceExhausted(written) && !absl::IsOutOfRange(written)) return written;
  return absl::ResourceExhaustedError(
      absl::StrCat("the data folder's disk is full (", written.message(),
                   "); free some space, or delete models, updates or datasets"));
}

absl::Status CheckSpace(const fs::path& folder, size_t bytes) {
  std::error_code unknown;
  const fs::space_info space = fs::space(folder, unknown);
  if (unknown || space.capacity == 0 || space.available >= bytes + kSpareBytes) {
    return absl::OkStatus();
  }
  return Explained(absl::ResourceExhaustedError("its last 16 MiB are kept for the registry"));
}

// UNAVAILABLE if `how` does not wait, and another holds the lock.
absl::StatusOr<std::shared_ptr<void>> Lock(const fs::path& folder, int how) {
  const int file = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot open " + folder.string());
  std::shared_ptr<void> lock(nullptr, [file](void*) { close(file); });
  if (flock(file, how) != 0) return absl::ErrnoToStatus(errno, "cannot lock " + folder.string());
  return lock;
}

std::vector<fs::path> FilesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    files.push_back(entry->path());
  }
  return files;
}

bool IsPartial(const fs::path& file) { return file.filename().string().starts_with('.'); }

}  // namespace

void HeldBlobs::Merge(const HeldBlobs& other) {
  for (const auto& [name, digest] : other.digests_) digests_[name] = digest;
  holds_.insert(holds_.end(), other.holds_.begin(), other.holds_.end());
}

absl::Status BlobWriter::Append(std::string_view bytes) {
  RETURN_IF_ERROR(CheckSpace(folder_, bytes.size()));
  hash_.Add(bytes);
  return Explained(file_.Append(bytes));
}

absl::StatusOr<std::unique_ptr<Blobs>> Blobs::Open(const fs::path& folder) {
  RETURN_IF_ERROR(CreateFolder(folder));
  std::error_code ignored;
  for (const fs::path& file : FilesIn(folder)) {
    if (IsPartial(file)) fs::remove(file, ignored);
  }
  return std::make_unique<Blobs>(folder);
}

void Blobs::ActAsCache(std::unique_ptr<SharedBlobs> shared, size_t most_bytes) {
  shared_ = std::move(shared);
  most_bytes_ = most_bytes;
}

absl::StatusOr<HeldBlobs> Blobs::Put(const Files& files) {
  HeldBlobs held;
  for (const auto& [name, bytes] : files) {
    const std::string digest = Sha256Hex(bytes.view());
    RETURN_IF_ERROR(Share(digest, bytes.view(), held));
    if (Hold(name, digest, held)) continue;
    if (bytes.size() > kSmallBytes && !Has(digest)) {
      RETURN_IF_ERROR(CheckSpace(folder_, bytes.size()));
    }
    RETURN_IF_ERROR(Explained(WriteFileAtomically(folder_ / digest, bytes.view())));
    MarkIntact(digest, Stamp(digest));
  }
  return held;
}

absl::StatusOr<BlobWriter> Blobs::StartWriting() const {
  absl::StatusOr<AtomicFile> file = AtomicFile::Create(folder_);
  RETURN_IF_ERROR(Explained(file.status()));
  return BlobWriter(folder_, *std::move(file));
}

absl::StatusOr<HeldBlobs> Blobs::Finish(const std::string& name, BlobWriter writer) {
  const std::string digest = writer.hash_.Finish();
  HeldBlobs held;
  if (!Hold(name, digest, held)) {
    RETURN_IF_ERROR(Explained(writer.file_.Commit(folder_ / digest)));
    MarkIntact(digest, Stamp(digest));
  }
  if (!shared_) return held;
  ASSIGN_OR_RETURN(const Bytes content, Read(digest));
  RETURN_IF_ERROR(Share(digest, content.view(), held));
  return held;
}

absl::Status Blobs::Share(const std::string& digest, std::string_view content, HeldBlobs& held) {
  if (!shared_) return absl::OkStatus();
  ASSIGN_OR_RETURN(held.holds_.emplace_back(), shared_->Store(digest, content));
  return absl::OkStatus();
}

absl::StatusOr<Bytes> Blobs::Get(const std::string& digest) {
  if (!shared_) return Read(digest);
  HeldBlobs held;
  Hold("", digest, held);
  absl::StatusOr<Bytes> bytes = Read(digest);
  return absl::IsDataLoss(bytes.status()) ? Fetch(digest) : bytes;
}

absl::StatusOr<Bytes> Blobs::Fetch(const std::string& digest) {
  absl::StatusOr<AtomicFile> file = AtomicFile::Create(folder_);
  RETURN_IF_ERROR(Explained(file.status()));
  RETURN_IF_ERROR(shared_->Fetch(
      digest, [&](std::string_view piece) { return Explained(file->Append(piece)); }));
  RETURN_IF_ERROR(Explained(file->Commit(folder_ / digest)));
  MarkIntact(digest, Stamp(digest));
  return Read(digest);
}

absl::StatusOr<Bytes> Blobs::Read(const std::string& digest) {
  const auto lost = [&](std::string_view how) {
    return absl::DataLossError(
        absl::StrCat("blobs/", digest, " in the data folder is ", how,
                     "; restore it from a backup, with `cp --remove-destination`"));
  };
  std::string stamp = Stamp(digest);
  absl::StatusOr<Bytes> bytes = Bytes::Map(folder_ / digest);
  if (absl::IsNotFound(bytes.status())) return lost("missing");
  if (!bytes.ok() || IsIntact(digest)) return bytes;
  if (Sha256Hex(bytes->view()) != digest) return lost("damaged");
  MarkIntact(digest, std::move(stamp));
  return bytes;
}

absl::StatusOr<Files> Blobs::Get(const Attachments& attachments) {
  Files files;
  for (const auto& [name, digest] : attachments) {
    ASSIGN_OR_RETURN(files[name], Get(digest));
  }
  return files;
}

absl::Status Blobs::Collect(const std::function<absl::StatusOr<bool>(const std::string&)>& needed) {
  const absl::StatusOr<std::shared_ptr<void>> unpaused = Lock(folder_, LOCK_SH | LOCK_NB);
  if (absl::IsUnavailable(unpaused.status())) return absl::OkStatus();
  RETURN_IF_ERROR(unpaused.status());
  const std::set<std::string> surplus = Surplus();
  for (const fs::path& file : FilesIn(folder_)) {
    if (IsPartial(file)) continue;
    const std::string digest = file.filename();
    if (shared_ && !surplus.contains(digest)) {  // Asked without the lock, since it may take long.
      ASSIGN_OR_RETURN(const bool keep, needed(digest));
      if (keep) continue;
    }
    // A writer commits before it lets go, and cannot take hold again while this lock is held.
    const std::lock_guard lock(mutex_);
    if (const auto hold = holds_.find(digest); hold != holds_.end()) {
      if (!hold->second.expired()) continue;
      holds_.erase(hold);
    }
    ASSIGN_OR_RETURN(const bool keep, shared_ ? false : needed(digest));
    if (keep) continue;
    intact_.erase(digest);
    last_use_.erase(digest);
    std::error_code error;
    fs::remove(file, error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot remove " + file.string());
  }
  return shared_ ? shared_->Collect() : absl::OkStatus();
}

std::set<std::string> Blobs::Surplus() {
  if (!shared_) return {};
  std::vector<fs::path> files = FilesIn(folder_);
  std::erase_if(files, IsPartial);
  const std::lock_guard lock(mutex_);
  std::ranges::sort(files, std::greater(),
                    [&](const fs::path& file) { return last_use_[file.filename()]; });
  std::set<std::string> surplus;
  for (size_t bytes = 0; const fs::path& file : files) {
    std::error_code gone;
    if (const auto size = fs::file_size(file, gone); !gone) bytes += size;
    if (bytes > most_bytes_) surplus.insert(file.filename());
  }
  return surplus;
}

absl::StatusOr<std::shared_ptr<void>> Blobs::PauseCollection() const {
  return Lock(folder_, LOCK_EX);
}

bool Blobs::Has(const std::string& digest) const {
  std::error_code ignored;
  return fs::exists(folder_ / digest, ignored);
}

int64_t Blobs::TotalBytes() const {
  if (shared_) return shared_->total_bytes();
  int64_t total = 0;
  for (const fs::path& file : FilesIn(folder_)) {
    std::error_code gone;
    const auto size = fs::file_size(file, gone);
    if (!gone) total += static_cast<int64_t>(size);
  }
  return total;
}

bool Blobs::Hold(const std::string& name, const std::string& digest, HeldBlobs& held) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<void> hold = holds_[digest].lock();
  if (!hold) holds_[digest] = hold = std::make_shared<char>();
  if (shared_) last_use_[digest] = ++uses_;
  held.digests_[name] = digest;
  held.holds_.push_back(std::move(hold));
  const auto known = intact_.find(digest);
  return known != intact_.end() && known->second == Stamp(digest);
}

bool Blobs::IsIntact(const std::string& digest) {
  const std::lock_guard lock(mutex_);
  const auto known = intact_.find(digest);
  return known != intact_.end() && known->second == Stamp(digest);
}

void Blobs::MarkIntact(const std::string& digest, std::string stamp) {
  const std::lock_guard lock(mutex_);
  if (!stamp.empty()) intact_[digest] = std::move(stamp);
}

std::string Blobs::Stamp(const std::string& digest) const {
  struct stat file{};
  if (stat((folder_ / digest).c_str(), &file) != 0) return "";
  return absl::StrCat(file.st_ino, " ", file.st_size, " ", file.st_mtim.tv_sec, " ",
                      file.st_mtim.tv_nsec);
}

std::string DigestOf(const Attachments& files) {
  Sha256 hash;
  for (const auto& [name, digest] : files) hash.Add(absl::StrCat(digest, "  ", name, "\n"));
  return hash.Finish();
}

}  // namespace noflip
