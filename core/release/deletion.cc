#include "core/release/deletion.h"

#include "absl/log/log.h"
#include "core/base/printable.h"
#include "core/base/wording.h"
#include "core/store/uploads.h"

namespace noflip {
namespace {

// Removes a lost dataset from the record of a checkpoint, an update or a release.
template <typename Resource>
absl::Status DropDataset(Catalog& catalog, const Key& user, const std::string& dataset) {
  ASSIGN_OR_RETURN(Resource resource, catalog.Get<Resource>(user.scope, user.name));
  if (resource.train_dataset() == dataset) resource.clear_train_dataset();
  if (resource.dev_dataset() == dataset) resource.clear_dev_dataset();
  if constexpr (std::is_same_v<Resource, v1::Update>) {
    if (resource.given_dataset() == dataset) resource.clear_given_dataset();
    if (resource.conflicts().stale_dataset() == dataset)
      resource.mutable_conflicts()->clear_stale_dataset();
  }
  catalog.Put(resource);
  return absl::OkStatus();
}

template <typename Resource>
absl::Status Prune(Catalog& catalog, const Key& key, std::vector<std::string>& pruned) {
  ASSIGN_OR_RETURN(Resource resource, catalog.Get<Resource>(key.scope, key.name));
  resource.set_pruned(true);
  catalog.Put(resource);
  pruned.push_back(key.name);
  return absl::OkStatus();
}

// Detaches everything that uses `lost`, and adds to `pruned` the ids of what cannot exist without
// it.
absl::Status DropUsers(Catalog& catalog, const Key& lost, std::vector<std::string>& pruned) {
  ASSIGN_OR_RETURN(const v1::Model model, catalog.GetModel(lost.scope));
  const bool of_rows = lost.kind == kKind<v1::Dataset>.name;
  for (std::vector<Key> users; !(users = catalog.records().UsersOf(lost)).empty();) {
    const Key& user = users.front();
    if (user.kind == kKind<v1::Checkpoint>.name) {
      RETURN_IF_ERROR(DropDataset<v1::Checkpoint>(catalog, user, lost.name));
    } else if (user.kind == kKind<v1::Update>.name && of_rows) {
      RETURN_IF_ERROR(DropDataset<v1::Update>(catalog, user, lost.name));
    } else if (user.kind == kKind<v1::Update>.name) {
      RETURN_IF_ERROR(DropUsers(catalog, user, pruned));
      RETURN_IF_ERROR(Prune<v1::Update>(catalog, user, pruned));
    } else if (user.kind == kKind<v1::Release>.name && of_rows) {
      RETURN_IF_ERROR(DropDataset<v1::Release>(catalog, user, lost.name));
    } else if (user.kind == kKind<v1::Release>.name && user.name != model.release()) {
      RETURN_IF_ERROR(Prune<v1::Release>(catalog, user, pruned));
    } else {
      return absl::FailedPreconditionError(absl::StrCat(
          lost.kind, " ", lost.name, " cannot be deleted while ",
          user.kind == kSpecKind ? "job " + user.name + " needs it"
                                 : user.name + " is live; roll back or release first"));
    }
  }
  return absl::OkStatus();
}

// Whether the resource is in use although one of its files is missing or damaged.
absl::StatusOr<bool> IsUsedButLost(Registry& registry, const Key& key) {
  ASSIGN_OR_RETURN(
      const Attachments files, registry.Read([&](Catalog& catalog) -> absl::StatusOr<Attachments> {
        return catalog.records().UsersOf(key).empty() ? Attachments()
                                                      : catalog.records().GetAttachments(key);
      }));
  return std::ranges::any_of(files, [&](const auto& file) {
    return absl::IsDataLoss(registry.blobs().Verify(file.second));
  });
}

}  // namespace

template <typename Resource>
absl::Status DeleteResource(Registry& registry, PredictorCache& predictors,
                            const OnChange& on_change, const Call& call, const std::string& model,
                            const std::string& id) {
  // A retry finds nothing, and is answered all the same.
  const Resource found = registry.Get<Resource>(model, id).value_or(Resource());
  const Key key = KeyOf(found);
  ASSIGN_OR_RETURN(const bool lost, IsUsedButLost(registry, key));
  std::vector<std::string> pruned;
  const std::string what = absl::StrCat(key.kind, " ", key.name, " of ", key.scope);
  const auto erase = [&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(const Resource resource, catalog.Get<Resource>(model, id));
    pruned.clear();
    if (lost) RETURN_IF_ERROR(DropUsers(catalog, key, pruned));
    if constexpr (std::is_same_v<Resource, v1::Dataset>) {
      DeleteUploadsOf(catalog, resource);
    } else if constexpr (!std::is_same_v<Resource, v1::Pin>) {
      // A checkpoint or an update may have been trained on any upload of its model.
      ASSIGN_OR_RETURN(const v1::Model owner, catalog.GetModel(key.scope));
      DeleteUploadsOf(catalog, owner);
    }
    catalog.records().Scrub();
    return catalog.Delete(KeyOf(resource));
  };
  RETURN_IF_ERROR(DeleteOnce(registry, predictors, on_change, call, key.scope, what, erase));
  LOG_IF(INFO, !pruned.empty()) << "pruned " << Listed(pruned, SIZE_MAX)
                                << ", which needed the lost " << what;
  return absl::OkStatus();
}

absl::Status DeleteOnce(Registry& registry, PredictorCache& predictors, const OnChange& on_change,
                        const Call& call, const std::string& model, std::string_view what,
                        absl::FunctionRef<absl::Status(Catalog&)> body) {
  bool retry = false;
  RETURN_IF_ERROR(registry.WriteUrgently([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(const std::optional<std::string> earlier, catalog.FindRetryResult(call));
    retry = earlier.has_value();
    if (retry) return absl::OkStatus();
    catalog.SaveRetryResult(call, "", "");  // The receipt belongs to no model, so it outlives one.
    return body(catalog);
  }));
  LOG_IF(INFO, !retry) << Quoted(call.caller) << " deleted " << what;
  if (!model.empty()) on_change(model);
  Reclaim(registry, predictors);
  return absl::OkStatus();
}

using Deletion = absl::Status(Registry&, PredictorCache&, const OnChange&, const Call&,
                              const std::string&, const std::string&);
template Deletion DeleteResource<v1::Checkpoint>;
template Deletion DeleteResource<v1::Update>;
template Deletion DeleteResource<v1::Pin>;
template Deletion DeleteResource<v1::Dataset>;

}  // namespace noflip
