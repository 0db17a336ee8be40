#include "core/base/reasons.h"
#include "core/jobs/candidate.h"
#include "core/jobs/new_update.h"
#include "core/jobs/renaming.h"
#include "core/jobs/workflows.h"

namespace noflip {
namespace {

using Request = v1::TrainUpdateRequest;

// For renames alone: both sides are old, renamed.
absl::Status TakeOldAsNew(JobContext& job, NewUpdate& update) {
  if (update.record.renames().empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat(job.model(), " has none of those labels any more, and no rows were given"));
  }
  update.new_side = {.stored = update.old_side.stored};
  return absl::OkStatus();
}

absl::Status MakeUpdate(const Request& request, JobContext& job) {
  NewUpdate update;
  ASSIGN_OR_RETURN(const Target live, SettleBase(job));
  const Renames renames = RenamesOf(request.renames());
  ASSIGN_OR_RETURN(UpdateRows rows, GatherRows(request, job, live, renames, update.warnings));
  RETURN_IF_ERROR(SetOldSide(job, live, renames, update));
  const bool only_renames = !renames.empty() && !job.attachments().contains("train");
  RETURN_IF_ERROR(only_renames ? TakeOldAsNew(job, update)
                               : TrainCandidate(request, job, rows, update));

  update.record.set_base_release(job.spec().base_release());
  update.record.set_added_rows(rows.merged.added);
  update.record.set_relabelled_rows(rows.merged.relabelled);
  update.record.set_trained_rows(rows.merged.trained_dev);
  *update.record.mutable_tags() = request.tags();
  ASSIGN_OR_RETURN(update.given, WriteRows(job.registry(), rows.given));
  ASSIGN_OR_RETURN(const Pins pins, job.registry().List<v1::Pin>(job.model()));
  RETURN_IF_ERROR(MeasureUpdate(job, rows.merged.splits, pins, UpdateTerms::Of(request), update));
  return job.Commit([&](Catalog& catalog) {
    AddUpdate(catalog, job, update, /*reuse_new_side=*/only_renames);
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status Admit(Request& request, Admission& admission) {
  RETURN_IF_ERROR(UpdateTerms::Of(request).Check());
  if (!Request::Merge_IsValid(request.merge()))
    return absl::InvalidArgumentError("there is no such merge");
  ASSIGN_OR_RETURN(const Target live, Resolve(admission.catalog, request.model(), {}));
  RETURN_IF_ERROR(AdmitRenames({&live, 1}, *request.mutable_renames()));
  const bool adds =
      request.merge() != Request::MERGE_REPLACE && request.merge() != Request::MERGE_ONLY;
  if (request.train().empty() && adds && !request.renames().empty()) {
    if (request.blend() != v1::BLEND_KIND_FISHER && request.unlabelled().empty())
      return absl::OkStatus();
    return absl::InvalidArgumentError(
        "without train rows nothing is trained or blended; give some");
  }
  if (request.train().empty() &&
      (!adds || admission.catalog.List<v1::Pin>(request.model(), 1).empty())) {
    return absl::InvalidArgumentError("an update needs train rows");
  }
  if (live.train_dataset().empty() &&
      (adds || (request.dev().empty() && live.dev_dataset().empty()))) {
    return WithReason(
        absl::FailedPreconditionError(
            request.model() +
            " has no train rows to add to: it was imported without them, or they were lost"),
        reasons::kNoTrainRows);
  }
  return AdmitCandidate(request, live, admission);
}

absl::Status Run(const Request& request, JobContext& job) {
  if (job.spec().update().empty()) RETURN_IF_ERROR(MakeUpdate(request, job));
  return SucceedWithUpdate(job, UpdateTerms::Of(request));
}

}  // namespace noflip
