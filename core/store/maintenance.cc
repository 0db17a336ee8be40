#include "core/store/maintenance.h"

#include <algorithm>
#include <map>

#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/store/registry.h"
#include "core/store/sqlite.h"

namespace noflip {
namespace {

namespace fs = std::filesystem;

using Take = std::function<absl::Status(const std::string& digest, const Bytes& bytes)>;

std::string Describe(const BlobUse& use) {
  const Key& owner = use.owner;
  return absl::StrCat(Printable(use.name), " of ", owner.kind == kSpecKind ? "job" : owner.kind,
                      " ", owner.name, owner.scope.empty() ? "" : " in ", owner.scope);
}

// A malformed record fails the transaction.
template <typename... Resources>
void ParseAll(Catalog& catalog) {
  (catalog.List<Resources>(std::nullopt), ...);
}

// Gives each intact blob that the registry in `file` names to `take`.
absl::StatusOr<StoreReport> Survey(const fs::path& file, Blobs& blobs, const Take& take) {
  StoreReport report;
  std::map<std::string, std::vector<std::string>> users;
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, OpenSqliteToRead(file));
  RETURN_IF_ERROR(database->Read([&](Transaction& records) {
    report.faults = records.Faults();
    for (const BlobUse& use : records.BlobUses()) users[use.digest].push_back(Describe(use));
    Catalog catalog(records);
    report.models = catalog.List<v1::Model>(std::nullopt).size();
    ParseAll<v1::Checkpoint, v1::Update, v1::Release, v1::Pin, v1::Dataset, v1::Job>(catalog);
    return absl::OkStatus();
  }));
  for (const auto& [digest, names] : users) {
    const absl::StatusOr<Bytes> bytes = blobs.Get(digest);
    if (bytes.ok()) {
      RETURN_IF_ERROR(take(digest, *bytes));
      ++report.blobs;
      report.bytes += bytes->size();
      continue;
    }
    std::string state = absl::StrCat("unreadable (", bytes.status().message(), ")");
    if (absl::IsDataLoss(bytes.status())) state = blobs.Has(digest) ? "damaged" : "missing";
    report.faults.push_back(
        absl::StrCat("blobs/", Printable(digest), " is ", state, ": ", Listed(names, SIZE_MAX)));
  }
  return report;
}

// Taken before the registry is read, it keeps every blob that the registry names then.
absl::StatusOr<std::shared_ptr<void>> Pause(const Blobs& blobs) {
  absl::StatusOr<std::shared_ptr<void>> pause = blobs.PauseCollection();
  if (absl::IsNotFound(pause.status())) return nullptr;  // Each blob is then reported as missing.
  return pause;
}

absl::Status CreateEmpty(const fs::path& copy, const fs::path& source) {
  const fs::path whole = fs::weakly_canonical(fs::absolute(copy));
  const fs::path inside = fs::canonical(source);
  if (std::ranges::mismatch(inside, whole).in1 == inside.end()) {
    return absl::InvalidArgumentError("it is inside the data folder; name one elsewhere");
  }
  if (fs::exists(whole)) {
    if (fs::is_directory(whole) && fs::is_empty(whole)) return absl::OkStatus();
    return absl::AlreadyExistsError("it is not empty; name a new folder");
  }
  RETURN_IF_ERROR(CreateFolder(whole));
  std::error_code unsupported;
  fs::permissions(whole, fs::status(source).permissions() | fs::perms::owner_all, unsupported);
  return absl::OkStatus();
}

// The format file comes last, since it is what makes a data folder.
absl::StatusOr<StoreReport> Copy(const fs::path& folder, const fs::path& copy) {
  Blobs blobs(folder / "blobs");
  ASSIGN_OR_RETURN(const std::shared_ptr<void> pause, Pause(blobs));
  RETURN_IF_ERROR(CreateFolder(copy / "blobs"));
  RETURN_IF_ERROR(About("cannot copy to " + copy.string(),
                        CopySqlite(folder / "registry.db", copy / "registry.db")));
  const auto write = [&](const std::string& digest, const Bytes& bytes) {
    return WriteFileAtomically(copy / "blobs" / digest, bytes.view());
  };
  ASSIGN_OR_RETURN(StoreReport report, Survey(copy / "registry.db", blobs, write));
  ASSIGN_OR_RETURN(const Bytes format, Bytes::Map(folder / "format"));
  RETURN_IF_ERROR(WriteFileAtomically(copy / "format", format.view()));
  return report;
}

}  // namespace

absl::StatusOr<StoreReport> VerifyStore(const fs::path& folder) {
  RETURN_IF_ERROR(Registry::CheckFolder(folder));
  Blobs blobs(folder / "blobs");
  ASSIGN_OR_RETURN(const std::shared_ptr<void> pause, Pause(blobs));
  return Survey(folder / "registry.db", blobs,
                [](const std::string&, const Bytes&) { return absl::OkStatus(); });
}

absl::StatusOr<StoreReport> BackUpStore(const fs::path& folder, const fs::path& copy) {
  RETURN_IF_ERROR(Registry::CheckFolder(folder));
  RETURN_IF_ERROR(About(copy.string(), CatchExceptions([&] { return CreateEmpty(copy, folder); })));
  absl::StatusOr<StoreReport> report = Copy(folder, copy);
  if (report.ok()) return report;
  std::error_code ignored;
  for (const char* made : {"format", "registry.db", "registry.db-journal", "blobs"}) {
    fs::remove_all(copy / made, ignored);
  }
  return report;
}

}  // namespace noflip
