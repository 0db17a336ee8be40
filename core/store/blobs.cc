#include "core/store/blobs.h"

#include "core/base/status.h"

namespace noflip {
namespace {

namespace fs = std::filesystem;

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
  hash_.Add(bytes);
  return file_.Append(bytes);
}

absl::StatusOr<std::unique_ptr<Blobs>> Blobs::Open(const fs::path& folder) {
  RETURN_IF_ERROR(CreateFolder(folder));
  std::error_code ignored;
  for (const fs::path& file : FilesIn(folder)) {
    if (IsPartial(file)) fs::remove(file, ignored);
  }
  return std::make_unique<Blobs>(folder);
}

absl::StatusOr<HeldBlobs> Blobs::Put(const Files& files) {
  HeldBlobs held;
  for (const auto& [name, bytes] : files) {
    const std::string digest = Sha256Hex(bytes.view());
    if (Hold(name, digest, held)) continue;
    RETURN_IF_ERROR(WriteFileAtomically(folder_ / digest, bytes.view()));
    MarkIntact(digest);
  }
  return held;
}

absl::StatusOr<BlobWriter> Blobs::StartWriting() const {
  ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(folder_));
  return BlobWriter(std::move(file));
}

absl::StatusOr<HeldBlobs> Blobs::Finish(const std::string& name, BlobWriter writer) {
  const std::string digest = writer.hash_.Finish();
  HeldBlobs held;
  if (Hold(name, digest, held)) return held;
  RETURN_IF_ERROR(writer.file_.Commit(folder_ / digest));
  MarkIntact(digest);
  return held;
}

absl::StatusOr<Bytes> Blobs::Get(const std::string& digest) {
  const auto lost = [&](std::string_view how) {
    return absl::DataLossError(absl::StrCat("blobs/", digest, " in the data folder is ", how,
                                            "; restore it from a backup"));
  };
  absl::StatusOr<Bytes> bytes = Bytes::Map(folder_ / digest);
  if (absl::IsNotFound(bytes.status())) return lost("missing");
  if (!bytes.ok() || IsIntact(digest)) return bytes;
  if (Sha256Hex(bytes->view()) != digest) return lost("damaged");
  MarkIntact(digest);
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
  for (const fs::path& file : FilesIn(folder_)) {
    if (IsPartial(file)) continue;
    const std::string digest = file.filename();
    // A writer commits before it lets go, and cannot take hold again while this lock is held.
    const std::lock_guard lock(mutex_);
    if (const auto hold = holds_.find(digest); hold != holds_.end()) {
      if (!hold->second.expired()) continue;
      holds_.erase(hold);
    }
    ASSIGN_OR_RETURN(const bool keep, needed(digest));
    if (keep) continue;
    intact_.erase(digest);
    std::error_code error;
    fs::remove(file, error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot remove " + file.string());
  }
  return absl::OkStatus();
}

bool Blobs::Has(const std::string& digest) const {
  std::error_code ignored;
  return fs::exists(folder_ / digest, ignored);
}

int64_t Blobs::TotalBytes() const {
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
  held.digests_[name] = digest;
  held.holds_.push_back(std::move(hold));
  return intact_.contains(digest) && Has(digest);
}

bool Blobs::IsIntact(const std::string& digest) {
  const std::lock_guard lock(mutex_);
  return intact_.contains(digest);
}

void Blobs::MarkIntact(const std::string& digest) {
  const std::lock_guard lock(mutex_);
  intact_.insert(digest);
}

std::string DigestOf(const Attachments& files) {
  Sha256 hash;
  for (const auto& [name, digest] : files) hash.Add(absl::StrCat(digest, "  ", name, "\n"));
  return hash.Finish();
}

}  // namespace noflip
