#include "core/release/model_deletion.h"

#include "core/base/error_info.h"
#include "core/base/reasons.h"
#include "core/release/deletion.h"
#include "core/store/trash.h"
#include "core/store/uploads.h"

namespace noflip {
namespace {

absl::Status CheckNoJobs(Catalog& catalog, const std::string& name, std::string_view act) {
  for (const v1::Job& job : catalog.List<v1::Job>(name)) {
    if (job.done()) continue;
    return WithReason(absl::FailedPreconditionError(absl::StrCat(
                          name, " cannot be ", act, " while job ", job.id(), " needs it")),
                      reasons::kModelInUse, {{"job", job.id()}});
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status DeleteModel(Registry& registry, PredictorCache& predictors, const OnChange& on_change,
                         const Call& call, const v1::DeleteModelRequest& request) {
  const std::string& name = request.name();
  const std::string what = absl::StrCat(
      "model ", name, request.purge() ? " for good" : ", which can be restored for seven days");
  const auto erase = [&](Catalog& catalog) -> absl::Status {
    const absl::StatusOr<v1::Model> model = catalog.GetModel(name);
    if (!model.ok() && request.purge() && EraseFromTrash(catalog, name) > 0)
      return absl::OkStatus();
    RETURN_IF_ERROR(model.status());
    RETURN_IF_ERROR(CheckEtag(catalog, *model, request.etag()));
    RETURN_IF_ERROR(CheckNoJobs(catalog, name, "deleted"));
    DeleteUploadsOf(catalog, *model);
    if (request.purge()) {
      catalog.records().DeleteScope(name);
      catalog.records().DeleteScope(FeedbackScope(name));
    } else {
      MoveToTrash(catalog, name, call.caller);
    }
    return absl::OkStatus();
  };
  return DeleteOnce(registry, predictors, on_change, call, name, what, erase);
}

absl::Status RestoreModel(Registry& registry, const OnChange& on_change, const Call& call,
                          const v1::RestoreModelRequest& request) {
  const std::string& name = request.name();
  const auto restore = [&](Catalog& catalog) -> absl::StatusOr<v1::Model> {
    RETURN_IF_ERROR(CheckNoJobs(catalog, name, "restored"));
    RETURN_IF_ERROR(RestoreFromTrash(catalog, name));
    return catalog.GetModel(name);
  };
  RETURN_IF_ERROR(registry.WriteIdempotently<v1::Model>(call, name, restore).status());
  on_change(name);
  return absl::OkStatus();
}

}  // namespace noflip
