#include "core/store/retention.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/store/trash.h"
#include "noflip/store/v1/stored.pb.h"

namespace noflip {
namespace {

constexpr int kMaxRecords = 10'000;  // For each of a model's releases, updates and checkpoints.
constexpr int kMaxFinishedJobs = 1000;
constexpr int kMaxReceipts = 100'000;

using Deletions = std::vector<std::string>;

const std::string& ServedBy(const v1::Release& release) {
  return release.update().empty() ? release.checkpoint() : release.update();
}

bool IsTrainedOrImported(const v1::Checkpoint& checkpoint) {
  return checkpoint.origin() == v1::Checkpoint::ORIGIN_TRAINED ||
         checkpoint.origin() == v1::Checkpoint::ORIGIN_IMPORTED;
}

std::string DeletionLogLine(std::string_view what, const Key& key, std::string_view why) {
  return absl::StrCat(what, " ", key.kind, " ", key.name, " of ", key.scope, ", ", why);
}

// Prunes the resources that nothing refers to, except the newest `keep` for which `waiting` is
// true, which may still be released.
template <typename Resource, typename Waiting>
void PruneUnused(Catalog& catalog, const std::string& model, int keep, const Waiting& waiting,
                 Deletions& deletions) {
  int position = 0;
  for (Resource& resource : catalog.List<Resource>(model)) {
    ++position;
    if (resource.pruned()) {
      if (position <= kMaxRecords) continue;
      catalog.records().Delete(KeyOf(resource));
      deletions.push_back(
          DeletionLogLine("deleted the record of", KeyOf(resource), "past the newest 10,000"));
    } else if (catalog.records().UsersOf(KeyOf(resource)).empty()) {
      if (waiting(resource) && keep-- > 0) continue;
      resource.set_pruned(true);
      catalog.Put(resource);
      deletions.push_back(DeletionLogLine("pruned", KeyOf(resource), "which is no longer kept"));
    }
  }
}

// Deletes the releases past the newest kMaxRecords. It spares the first and the last release of
// weights that are kept, and the releases that a kept update started from. Rollback targets are
// redirected past the deleted releases.
void TrimHistory(Catalog& catalog, const std::string& model, std::vector<v1::Release> releases,
                 Deletions& deletions) {
  if (releases.size() <= kMaxRecords) return;
  std::set<std::string> needed;
  std::map<std::string, std::string> first;  // The oldest release of each update or checkpoint.
  for (const v1::Release& release : releases) {
    if (release.pruned()) continue;
    if (!first.contains(ServedBy(release))) needed.insert(release.id());
    first[ServedBy(release)] = release.id();
  }
  for (const auto& [served, id] : first) needed.insert(id);
  for (const v1::Update& update : catalog.List<v1::Update>(model)) {
    if (!update.pruned()) needed.insert(update.base_release());
  }
  std::map<std::string, std::string> deleted_targets;  // The target of each deleted release.
  for (size_t i = releases.size(); i-- > 0;) {
    v1::Release& release = releases[i];
    const auto skipped = deleted_targets.find(release.rollback_target());
    if (skipped != deleted_targets.end()) release.set_rollback_target(skipped->second);
    if (i >= kMaxRecords && !needed.contains(release.id())) {
      deleted_targets[release.id()] = release.rollback_target();
      catalog.records().Delete(KeyOf(release));
      deletions.push_back(
          DeletionLogLine("deleted the record of", KeyOf(release), "past the newest 10,000"));
    } else if (skipped != deleted_targets.end()) {
      catalog.Put(release);
    }
  }
}

void PruneModel(Catalog& catalog, const std::string& model, const std::string& canary, int keep,
                Deletions& deletions) {
  std::set<std::string> released;  // The ids of updates and checkpoints.
  std::set<std::string> kept;
  std::vector<v1::Release> releases = catalog.List<v1::Release>(model);
  // Canaries do not count towards `keep`, or a few failed ones would push out what is live.
  for (const v1::Release& release : releases) {
    if (release.kind() == v1::Release::KIND_CANARY) continue;
    released.insert(ServedBy(release));
    if (!release.pruned() && std::ssize(kept) < keep) kept.insert(ServedBy(release));
  }
  for (v1::Release& release : releases) {
    if (release.pruned() || kept.contains(ServedBy(release)) || release.id() == canary) continue;
    release.set_pruned(true);
    catalog.Put(release);
    deletions.push_back(
        DeletionLogLine("pruned", KeyOf(release), absl::StrCat("since the model keeps ", keep)));
  }
  TrimHistory(catalog, model, std::move(releases), deletions);
  catalog.records().DeleteAllButNewest(kOverridesKind, model, kMaxRecords);
  PruneUnused<v1::Update>(
      catalog, model, keep, [](const v1::Update& update) { return !update.released(); }, deletions);
  const auto waiting = [&](const v1::Checkpoint& checkpoint) {
    return !released.contains(checkpoint.id()) && IsTrainedOrImported(checkpoint);
  };
  PruneUnused<v1::Checkpoint>(catalog, model, keep, waiting, deletions);
  for (const v1::Dataset& dataset : catalog.List<v1::Dataset>(model)) {
    if (!dataset.derived() || !catalog.records().UsersOf(KeyOf(dataset)).empty()) continue;
    catalog.records().Delete(KeyOf(dataset));
    deletions.push_back(
        DeletionLogLine("deleted", KeyOf(dataset), "which a job made and nothing uses"));
  }
}

// Returns the smallest `keep` under which nothing that the model has now would be pruned.
int KeepInUse(Catalog& catalog, const std::string& model) {
  std::set<std::string> served;
  for (const v1::Release& release : catalog.List<v1::Release>(model)) {
    if (!release.pruned()) served.insert(ServedBy(release));
  }
  const auto updates = std::ranges::count_if(
      catalog.List<v1::Update>(model),
      [](const v1::Update& update) { return !update.pruned() && !update.released(); });
  const auto checkpoints = std::ranges::count_if(
      catalog.List<v1::Checkpoint>(model), [&](const v1::Checkpoint& checkpoint) {
        return !checkpoint.pruned() && IsTrainedOrImported(checkpoint) &&
               !served.contains(checkpoint.id());
      });
  return static_cast<int>(std::max({std::ssize(served), updates, checkpoints}));
}

Key DefaultKeepKey() { return {std::string(kDefaultKeepKind), "", ""}; }

void DeleteOldJobs(Catalog& catalog, Deletions& deletions) {
  int finished = 0;
  for (const v1::Job& job : catalog.List<v1::Job>(std::nullopt)) {
    if (!job.done() || ++finished <= kMaxFinishedJobs) continue;
    catalog.records().Delete(KeyOf(job));
    catalog.records().Delete({std::string(kResultKind), job.model(), job.id()});
    deletions.push_back(
        DeletionLogLine("deleted the record of", KeyOf(job), "past the newest 1,000"));
  }
}

void DeleteExpiredUploads(Catalog& catalog) {
  for (const Record& record : catalog.records().List(kUploadKind, "", INT64_MAX, INT_MAX)) {
    store::v1::Upload upload;
    catalog.Parse(record.body, upload);
    if (upload.expire_time().seconds() < Now().seconds()) catalog.records().Delete(record.key);
  }
}

}  // namespace

std::vector<std::string> ApplyRetention(Catalog& catalog) {
  Deletions deletions;
  for (const v1::Model& model : catalog.List<v1::Model>(std::nullopt)) {
    PruneModel(catalog, model.name(), model.canary().release(),
               model.keep() > 0 ? model.keep() : DefaultKeep(catalog), deletions);
    catalog.records().DeleteAllButNewest(kReceiptKind, model.name(), kMaxReceipts);
    catalog.records().DeleteAllButNewest(kReceiptKind, FeedbackScope(model.name()), kMaxReceipts);
  }
  catalog.records().DeleteAllButNewest(kReceiptKind, "", kMaxReceipts);
  DeleteOldJobs(catalog, deletions);
  DeleteExpiredUploads(catalog);
  for (const std::string& model : EraseExpiredTrash(catalog)) {
    deletions.push_back(absl::StrCat("erased model ", model, ", seven days after it was deleted"));
  }
  return deletions;
}

int DefaultKeep(Catalog& catalog) {
  const std::optional<std::string> stored = catalog.records().Get(DefaultKeepKey());
  return stored ? std::stoi(*stored) : kDefaultKeep;
}

void SetDefaultKeep(Catalog& catalog, int keep) {
  const int before = DefaultKeep(catalog);
  if (keep != before) catalog.records().Put(DefaultKeepKey(), absl::StrCat(keep));
  for (v1::Model& model : catalog.List<v1::Model>(std::nullopt)) {
    if (model.keep() > 0 && (keep <= before || keep <= model.keep())) continue;
    const bool kept_more = model.keep() == 0 && KeepInUse(catalog, model.name()) > keep;
    model.set_keep(kept_more ? kMaxKeep : keep);
    catalog.Put(model);
  }
}

}  // namespace noflip
