#include "core/store/trash.h"

#include "absl/functional/function_ref.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/store/retention.h"

namespace noflip {
namespace {

constexpr int kRestorableSeconds = 7 * 86'400;
constexpr std::string_view kDeletedPrefix = "deleted/";

struct TrashEntry {
  Key key;  // Its name is the scope that holds the model's records.
  v1::DeletedModel model;
};

std::vector<TrashEntry> TrashEntries(Catalog& catalog, int limit = INT_MAX) {
  std::vector<TrashEntry> entries;
  for (const Record& record : catalog.records().List(kDeletedModelKind, "", INT64_MAX, limit)) {
    catalog.Parse(record.body, entries.emplace_back(TrashEntry{record.key}).model);
  }
  return entries;
}

std::vector<std::string> EraseWhere(Catalog& catalog,
                                    absl::FunctionRef<bool(const v1::DeletedModel&)> due) {
  std::vector<std::string> erased;
  for (const auto& [key, model] : TrashEntries(catalog)) {
    if (!due(model)) continue;
    catalog.records().DeleteScope(key.name);
    catalog.records().Delete(key);
    erased.push_back(model.name());
  }
  return erased;
}

}  // namespace

void MoveToTrash(Catalog& catalog, const std::string& model, std::string_view caller) {
  Transaction& records = catalog.records();
  // A new model of this name must be free to use the same request ids.
  records.DeleteAllButNewest(kReceiptKind, model, 0);
  records.DeleteScope(FeedbackScope(model));
  records.Delete({std::string(kRevisionKind), model, ""});

  const std::string scope =
      absl::StrCat(model, "/", kDeletedPrefix, records.NextNumber(kDeletedModelKind, ""));
  records.MoveScope(model, scope,
                    [](const std::string& kind) { return absl::StrCat(kDeletedPrefix, kind); });
  v1::DeletedModel deleted;
  deleted.set_name(model);
  deleted.set_caller(caller);
  *deleted.mutable_delete_time() = Now();
  deleted.mutable_expire_time()->set_seconds(Now().seconds() + kRestorableSeconds);
  records.Put({std::string(kDeletedModelKind), "", scope}, deleted.SerializeAsString());
}

absl::Status RestoreFromTrash(Catalog& catalog, const std::string& model) {
  for (const auto& [key, deleted] : TrashEntries(catalog)) {
    if (deleted.name() != model) continue;
    if (catalog.Find<v1::Model>(model, model)) {
      return absl::FailedPreconditionError(
          absl::StrCat("a newer model has the name ", model,
                       ", so nothing was restored; to give that one up for it, purge it first"));
    }
    catalog.records().Delete({std::string(kRevisionKind), model, ""});
    catalog.records().MoveScope(key.name, model, [](const std::string& kind) {
      return std::string(absl::StripPrefix(kind, kDeletedPrefix));
    });
    catalog.records().Delete(key);
    ASSIGN_OR_RETURN(v1::Model restored, catalog.GetModel(model));
    PutChanged(catalog, restored);
    return absl::OkStatus();
  }
  return absl::NotFoundError(
      absl::StrCat("there is no deleted model ", Quoted(model),
                   "; one can be restored for seven days, unless it is purged"));
}

int EraseFromTrash(Catalog& catalog, std::string_view model) {
  const auto named = [&](const v1::DeletedModel& deleted) { return deleted.name() == model; };
  return static_cast<int>(EraseWhere(catalog, named).size());
}

std::vector<std::string> EraseExpiredTrash(Catalog& catalog) {
  return EraseWhere(catalog, [](const v1::DeletedModel& deleted) {
    return deleted.expire_time().seconds() < Now().seconds();
  });
}

std::vector<std::string> RenewExpiredTrash(Catalog& catalog) {
  std::vector<std::string> renewed;
  for (auto& [key, model] : TrashEntries(catalog)) {
    if (model.expire_time().seconds() >= Now().seconds()) continue;
    model.mutable_expire_time()->set_seconds(Now().seconds() + kRestorableSeconds);
    catalog.records().Put(key, model.SerializeAsString());
    renewed.push_back(model.name());
  }
  return renewed;
}

std::vector<Key> ScopesInTrash(Catalog& catalog, std::string_view model, std::string_view kind) {
  std::vector<Key> places;
  for (const auto& [key, deleted] : TrashEntries(catalog)) {
    if (deleted.name() == model) places.push_back({absl::StrCat(kDeletedPrefix, kind), key.name});
  }
  return places;
}

std::vector<v1::DeletedModel> ListTrash(Catalog& catalog, int limit) {
  std::vector<v1::DeletedModel> models;
  for (TrashEntry& entry : TrashEntries(catalog, limit)) models.push_back(std::move(entry.model));
  return models;
}

}  // namespace noflip
