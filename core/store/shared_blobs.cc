#include "core/store/shared_blobs.h"

#include <climits>
#include <random>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "core/base/hash.h"
#include "core/base/periodic.h"
#include "core/base/printable.h"
#include "core/store/catalog.h"
#include "noflip/store/v1/cluster.pb.h"

namespace noflip {
namespace {

using store::v1::StoredObject;

constexpr int kHoldSeconds = 3600;

Key ObjectKey(const std::string& digest) { return {std::string(kObjectKind), "", digest}; }
Key ErasureKey(const std::string& object) { return {std::string(kErasureKind), "", object}; }

std::string PathOf(std::string_view name) { return absl::StrCat("blobs/", name); }

// With no name if there is none.
StoredObject FindObject(Transaction& records, const std::string& digest) {
  StoredObject object;
  Catalog(records).Parse(records.Get(ObjectKey(digest)).value_or(""), object);
  return object;
}

std::map<std::string, StoredObject> AllObjects(Transaction& records) {
  std::map<std::string, StoredObject> objects;
  for (const Record& record : records.List(kObjectKind, "", INT64_MAX, INT_MAX)) {
    Catalog(records).Parse(record.body, objects[record.key.name]);
  }
  return objects;
}

// The digests that are attached or held, and an empty one if all are. Drops holds that have lapsed.
std::set<std::string> Needed(Transaction& records) {
  std::set<std::string> needed;
  for (const BlobUse& use : records.BlobUses()) needed.insert(use.digest);
  for (const Record& record : records.List(kHoldsKind, "", INT64_MAX, INT_MAX)) {
    store::v1::Holds holds;
    Catalog(records).Parse(record.body, holds);
    if (holds.expire_time().seconds() < Now().seconds()) {
      records.Delete(record.key);
      continue;
    }
    needed.insert(holds.digests().begin(), holds.digests().end());
    if (holds.everything()) needed.insert("");
  }
  return needed;
}

}  // namespace

SharedBlobs::SharedBlobs(Database& database, std::unique_ptr<Bucket> bucket)
    : database_(database),
      bucket_(std::move(bucket)),
      own_holds_{std::string(kHoldsKind), "", RandomName()},
      renewer_(Every(std::chrono::minutes(5), [this] {
        const auto renew = [this](Transaction& records) {
          RecordHolds(records);
          return absl::OkStatus();
        };
        database_.Write(renew).IgnoreError();
      })) {}

SharedBlobs::~SharedBlobs() {
  renewer_ = {};
  const auto let_go = [this](Transaction& records) {
    records.Delete(own_holds_);
    return absl::OkStatus();
  };
  database_.Write(let_go).IgnoreError();
}

absl::StatusOr<SharedBlobs::Hold> SharedBlobs::Store(const std::string& digest,
                                                     std::string_view content) {
  Hold hold = Take(digest);
  StoredObject earlier;
  RETURN_IF_ERROR(database_.Write([&](Transaction& records) {
    RecordHolds(records);
    earlier = FindObject(records, digest);
    return absl::OkStatus();
  }));
  bool damaged = false;
  {
    const std::lock_guard lock(mutex_);
    damaged = damaged_.contains(digest);
  }
  if (!earlier.name().empty() && !damaged) {
    ASSIGN_OR_RETURN(const bool there, bucket_->Has(PathOf(earlier.name())));
    if (there) return hold;
  }

  StoredObject object;
  object.set_name(absl::StrCat(digest, ".", Now().seconds(), ".", RandomName()));
  object.set_bytes(std::ssize(content));
  RETURN_IF_ERROR(bucket_->Put(PathOf(object.name()), content, digest));
  std::string spare;  // Where another process was quicker, its object stays, since it may be read.
  RETURN_IF_ERROR(database_.Write([&](Transaction& records) {
    const bool first = FindObject(records, digest).name() == earlier.name();
    if (first) records.Put(ObjectKey(digest), object.SerializeAsString());
    spare = first ? earlier.name() : object.name();
    return absl::OkStatus();
  }));
  if (!spare.empty()) bucket_->Delete(PathOf(spare)).IgnoreError();
  const std::lock_guard lock(mutex_);
  damaged_.erase(digest);
  return hold;
}

absl::StatusOr<SharedBlobs::Hold> SharedBlobs::HoldEverything() {
  Hold hold = Take("");
  RETURN_IF_ERROR(database_.Write([this](Transaction& records) {
    RecordHolds(records);
    return absl::OkStatus();
  }));
  return hold;
}

absl::Status SharedBlobs::Fetch(const std::string& digest, const Bucket::Sink& sink) {
  ASSIGN_OR_RETURN(const std::string path, PathOfBlob(digest));
  Sha256 hash;
  absl::Status status = bucket_->Get(path, [&](std::string_view piece) {
    hash.Add(piece);
    return sink(piece);
  });
  if (status.ok() ? hash.Finish() == digest : !absl::IsNotFound(status)) return status;
  return Lost(digest, path, status.ok() ? "damaged" : "missing");
}

absl::Status SharedBlobs::Probe(const std::string& digest) {
  ASSIGN_OR_RETURN(const std::string path, PathOfBlob(digest));
  ASSIGN_OR_RETURN(const bool there, bucket_->Has(path));
  return there ? absl::OkStatus() : Lost(digest, path, "missing");
}

absl::StatusOr<std::string> SharedBlobs::PathOfBlob(const std::string& digest) {
  StoredObject object;
  RETURN_IF_ERROR(database_.Read([&](Transaction& records) {
    object = FindObject(records, digest);
    return absl::OkStatus();
  }));
  if (!object.name().empty()) return PathOf(object.name());
  return absl::DataLossError(absl::StrCat("blobs/", digest, " is not in the store"));
}

absl::Status SharedBlobs::Lost(const std::string& digest, const std::string& path,
                               std::string_view how) {
  const std::lock_guard lock(mutex_);
  damaged_.insert(digest);
  return absl::DataLossError(absl::StrCat(bucket_->url(), "/", path, " is ", how,
                                          "; put a backup's blobs/", digest, " in its place"));
}

absl::Status SharedBlobs::Collect() {
  std::vector<std::string> unneeded;
  int64_t bytes = 0;
  RETURN_IF_ERROR(database_.Write([&](Transaction& records) {
    RecordHolds(records);
    const std::set<std::string> needed = Needed(records);
    for (const auto& [digest, object] : AllObjects(records)) {
      if (needed.contains(digest) || needed.contains("")) {
        bytes += object.bytes();
      } else {
        records.Delete(ObjectKey(digest));
        records.Put(ErasureKey(object.name()), "");
      }
    }
    for (const Record& erasure : records.List(kErasureKind, "", INT64_MAX, INT_MAX)) {
      unneeded.push_back(erasure.key.name);
    }
    return absl::OkStatus();
  }));
  total_bytes_ = bytes;
  for (const std::string& name : unneeded) {
    RETURN_IF_ERROR(bucket_->Delete(PathOf(name)));
    LOG(INFO) << "deleted " << PathOf(name) << ", which nothing uses";
    RETURN_IF_ERROR(database_.Write([&](Transaction& records) {
      records.Delete(ErasureKey(name));
      return absl::OkStatus();
    }));
  }
  {
    const std::lock_guard lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (now < next_sweep_) return absl::OkStatus();
    next_sweep_ = now + std::chrono::hours(1);
  }
  return CountStrays();
}

absl::Status SharedBlobs::CountStrays() {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, bucket_->List(PathOf("")));
  std::map<std::string, StoredObject> objects;
  RETURN_IF_ERROR(database_.Read([&](Transaction& records) {
    objects = AllObjects(records);
    return absl::OkStatus();
  }));
  int64_t strays = 0;
  for (const std::string& name : names) {
    const std::vector<std::string> parts = absl::StrSplit(name, '.');
    int64_t time = 0;
    const bool ours = parts.size() == 3 && parts[0].size() == 64 && parts[2].size() == 32 &&
                      absl::SimpleAtoi(parts[1], &time);
    // A younger one may be an upload whose record is about to follow.
    if (!ours || time > Now().seconds() - kHoldSeconds || objects[parts[0]].name() == name)
      continue;
    ++strays;
    LOG(WARNING) << "the database does not know " << Printable(PathOf(name))
                 << ", so it is left as it is; a newer copy of the database may need it";
  }
  strays_ = strays;
  return absl::OkStatus();
}

SharedBlobs::Hold SharedBlobs::Take(const std::string& digest) {
  const std::lock_guard lock(mutex_);
  Hold hold = holds_[digest].lock();
  if (!hold) holds_[digest] = hold = std::make_shared<char>();
  return hold;
}

// A hold ends only after the write that attaches its blob, and writes take turns. So whoever sees
// the hold gone sees the attachment.
void SharedBlobs::RecordHolds(Transaction& records) {
  store::v1::Holds holds;
  holds.mutable_expire_time()->set_seconds(Now().seconds() + kHoldSeconds);
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(holds_, [](const auto& entry) { return entry.second.expired(); });
    for (const auto& [digest, hold] : holds_) {
      digest.empty() ? holds.set_everything(true) : holds.add_digests(digest);
    }
  }
  records.Put(own_holds_, holds.SerializeAsString());
}

std::string RandomName() {
  std::random_device random;
  return absl::StrFormat("%08x%08x%08x%08x", random(), random(), random(), random());
}

}  // namespace noflip
