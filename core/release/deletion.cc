#include "core/release/deletion.h"

#include "core/store/retention.h"

namespace noflip {
namespace {

// `model` is refreshed, unless it is empty. The receipt belongs to no model, so it outlives one.
absl::Status DeleteOnce(Runtime& runtime, const Call& call, const std::string& model,
                        absl::FunctionRef<absl::Status(Catalog&)> body) {
  RETURN_IF_ERROR(runtime.registry.Write([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(const std::optional<std::string> earlier, catalog.Replay(call));
    if (earlier) return absl::OkStatus();
    catalog.Remember(call, "", "");
    return body(catalog);
  }));
  if (!model.empty()) runtime.live.Refresh(model);
  runtime.Reclaim();
  return absl::OkStatus();
}

template <typename Resource>
absl::Status Delete(Runtime& runtime, const Call& call, const std::string& model,
                    const std::string& id) {
  return DeleteOnce(runtime, call, model, [&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(const Resource resource, catalog.Get<Resource>(model, id));
    return catalog.Delete(KeyOf(resource));
  });
}

}  // namespace

absl::Status DeleteModel(Runtime& runtime, const Call& call, const std::string& name,
                         std::string_view etag) {
  return DeleteOnce(runtime, call, name, [&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Model model, catalog.GetModel(name));
    RETURN_IF_ERROR(CheckEtag(catalog, model, etag));
    for (const v1::Job& job : catalog.List<v1::Job>(name)) {
      if (job.done()) continue;
      return absl::FailedPreconditionError(
          absl::StrCat(name, " cannot be deleted while job ", job.id(),
                       " needs it; wait, or run `noflip jobs cancel ", job.id(), "`"));
    }
    catalog.records().DeleteScope(name);
    catalog.records().DeleteScope(FeedbackScope(name));
    return absl::OkStatus();
  });
}

absl::Status DeleteCheckpoint(Runtime& runtime, const Call& call, const std::string& model,
                              const std::string& id) {
  return Delete<v1::Checkpoint>(runtime, call, model, id);
}

absl::Status DeleteUpdate(Runtime& runtime, const Call& call, const std::string& model,
                          const std::string& id) {
  return Delete<v1::Update>(runtime, call, model, id);
}

absl::Status DeletePin(Runtime& runtime, const Call& call, const std::string& model,
                       const std::string& id) {
  return Delete<v1::Pin>(runtime, call, model, id);
}

absl::Status DeleteDataset(Runtime& runtime, const Call& call, const std::string& id) {
  return Delete<v1::Dataset>(runtime, call, "", id);
}

}  // namespace noflip
