#include "core/store/retention.h"

#include <algorithm>
#include <set>

#include "noflip/store/v1/stored.pb.h"

namespace noflip {
namespace {

constexpr int kMaxRecords = 10'000;  // Of releases, updates and checkpoints, each, in a model.
constexpr int kMaxFinishedJobs = 1000;
constexpr int kMaxReceipts = 100'000;

// Of what nothing uses, prunes all but the newest `keep` for which `waiting` is true.
template <typename Resource, typename Waiting>
void PruneUnused(Catalog& catalog, const std::string& model, int keep, const Waiting& waiting) {
  int position = 0;
  for (Resource& resource : catalog.List<Resource>(model)) {
    ++position;
    if (resource.pruned()) {
      if (position > kMaxRecords) catalog.records().Delete(KeyOf(resource));
    } else if (catalog.records().UsersOf(KeyOf(resource)).empty()) {
      if (waiting(resource) && keep-- > 0) continue;
      resource.set_pruned(true);
      catalog.Put(resource);
    }
  }
}

void PruneModel(Catalog& catalog, const std::string& model, int keep) {
  std::set<std::string> released;  // The ids of updates and checkpoints.
  std::set<std::string> kept;
  for (v1::Release& release : catalog.List<v1::Release>(model)) {
    const std::string& served = release.update().empty() ? release.checkpoint() : release.update();
    if (released.insert(served).second && std::ssize(kept) < keep) kept.insert(served);
    if (release.pruned() || kept.contains(served)) continue;
    release.set_pruned(true);
    catalog.Put(release);
  }
  catalog.records().DeleteAllButNewest(kKind<v1::Release>.name, model, kMaxRecords);
  catalog.records().DeleteAllButNewest(kOverridesKind, model, kMaxRecords);

  PruneUnused<v1::Update>(catalog, model, keep,
                          [](const v1::Update& update) { return !update.released(); });
  PruneUnused<v1::Checkpoint>(catalog, model, keep, [&](const v1::Checkpoint& checkpoint) {
    return !released.contains(checkpoint.id()) &&
           (checkpoint.origin() == v1::Checkpoint::ORIGIN_TRAINED ||
            checkpoint.origin() == v1::Checkpoint::ORIGIN_IMPORTED);
  });
  for (const v1::Dataset& dataset : catalog.List<v1::Dataset>(model)) {
    if (dataset.derived() && catalog.records().UsersOf(KeyOf(dataset)).empty()) {
      catalog.records().Delete(KeyOf(dataset));
    }
  }
}

void DeleteOldJobs(Catalog& catalog) {
  int finished = 0;
  for (const v1::Job& job : catalog.List<v1::Job>(std::nullopt)) {
    if (!job.done() || ++finished <= kMaxFinishedJobs) continue;
    catalog.records().Delete(KeyOf(job));
    catalog.records().Delete({std::string(kResultKind), job.model(), job.id()});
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

void ApplyRetention(Catalog& catalog, int keep) {
  for (const v1::Model& model : catalog.List<v1::Model>(std::nullopt)) {
    PruneModel(catalog, model.name(), keep);
    catalog.records().DeleteAllButNewest(kReceiptKind, model.name(), kMaxReceipts);
    catalog.records().DeleteAllButNewest(kReceiptKind, FeedbackScope(model.name()), kMaxReceipts);
  }
  catalog.records().DeleteAllButNewest(kReceiptKind, "", kMaxReceipts);
  DeleteOldJobs(catalog);
  DeleteExpiredUploads(catalog);
}

}  // namespace noflip
