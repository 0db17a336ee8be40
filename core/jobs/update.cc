#include <algorithm>

#include "core/base/printable.h"
#include "core/evaluate/lineage.h"
#include "core/jobs/candidate.h"
#include "core/jobs/job_rows.h"
#include "core/jobs/new_update.h"
#include "core/jobs/workflows.h"

namespace noflip {
namespace {

using Request = v1::TrainUpdateRequest;

constexpr int kBrokenPinRepeats = 4;
constexpr int kUpdatesToRecall = 5;

// The pins as rows to train on, as they were when the job first started.
absl::StatusOr<Rows> SettlePinRows(JobContext& job) {
  if (job.attachments().contains(kPinRows)) return job.ReadRows(kPinRows);
  ASSIGN_OR_RETURN(const Pins pins, job.registry().List<v1::Pin>(job.model()));
  Rows rows;
  for (const v1::Pin& pin : pins) {
    v1::Row row;
    row.set_id(pin.id());
    row.set_text(pin.text());
    row.set_label(pin.label());
    rows.insert(rows.end(), pin.held() ? 1 : kBrokenPinRepeats, row);
  }
  ASSIGN_OR_RETURN(const HeldBlobs held,
                   job.registry().blobs().Put({{std::string(kPinRows), EncodeRows(rows)}}));
  PutUnder("", held.digests(), job.attachments());
  RETURN_IF_ERROR(job.Save());
  return rows;
}

// What the candidate trains on. A pin's label overrules a row's.
Rows RowsToTrain(const Request& request, const Rows& merged, const Rows& given, const Rows& pins) {
  const Texts pinned = TextSet(pins);
  const Texts only = TextSet(given);
  Rows rows = pins;
  std::ranges::copy_if(merged, std::back_inserter(rows), [&](const v1::Row& row) {
    return !pinned.contains(row.text()) &&
           (request.merge() != Request::MERGE_ONLY || only.contains(row.text()));
  });
  std::ranges::stable_sort(rows, {}, &v1::Row::text);
  return rows;
}

// Updates after the one whose rows are inherited were never released, or have been undone.
absl::Status WarnOfRowsLeftOut(JobContext& job, const Target& live, const Splits& rows,
                               std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(const std::vector<v1::Update> updates,
                   job.registry().List<v1::Update>(job.model(), kUpdatesToRecall));
  const Target owner = RowsOwner(job.registry(), live);
  Texts included = TextSet(rows.train);
  included.merge(TextSet(rows.dev));
  for (const v1::Update& update : updates) {
    if (owner.update && update.id() == owner.update->id()) break;
    const Rows given = ReadDataset(job.registry(), update.given_dataset()).value_or(Rows());
    const size_t missing = std::ranges::count_if(
        given, [&](const v1::Row& row) { return included.insert(row.text()).second; });
    if (missing == 0) continue;
    warnings.push_back(
        absl::StrCat("left out: ", Counted(missing, "row"), " of ", update.id(), ", which ",
                     update.released() ? "was rolled back or is at alpha 1" : "was never released",
                     "; add them with --train ", update.given_dataset()));
  }
  return absl::OkStatus();
}

absl::Status MakeUpdate(const Request& request, JobContext& job) {
  NewUpdate update;
  ASSIGN_OR_RETURN(const Target live, SettleBase(job));
  ASSIGN_OR_RETURN(const Rows pin_rows, SettlePinRows(job));
  RowsToMerge rows{.replace = request.merge() == Request::MERGE_REPLACE,
                   .pinned = TextSet(pin_rows)};
  LabelNames names(live.Labels());
  ASSIGN_OR_RETURN(rows.had, ReadRowsOf(job.registry(), live));
  ASSIGN_OR_RETURN(rows.trained, ReadTrainedTexts(job.registry(), live));
  ASSIGN_OR_RETURN(rows.given, ReadGivenRows(job, names, update.warnings));
  const MergedRows merged = MergeRows(rows);
  RETURN_IF_ERROR(CheckHasDev(merged.splits.dev));
  update.warnings.insert(update.warnings.end(), merged.warnings.begin(), merged.warnings.end());
  RETURN_IF_ERROR(WarnOfRowsLeftOut(job, live, merged.splits, update.warnings));

  ASSIGN_OR_RETURN(update.old_side, SaveLiveBlend(job, live));
  const Rows taught = RowsToTrain(request, merged.splits.train, rows.given.train, pin_rows);
  RETURN_IF_ERROR(TrainCandidate(request, job, taught, merged.splits, update));

  update.record.set_base_release(job.spec().base_release());
  update.record.set_added_rows(merged.added);
  update.record.set_relabelled_rows(merged.relabelled);
  *update.record.mutable_tags() = request.tags();
  ASSIGN_OR_RETURN(update.given, WriteRows(job.registry(), rows.given.train));
  ASSIGN_OR_RETURN(const Pins pins, job.registry().List<v1::Pin>(job.model()));
  RETURN_IF_ERROR(MeasureUpdate(job, merged.splits, pins, UpdateTerms::Of(request), update));
  return job.Commit([&](Catalog& catalog) {
    AddUpdate(catalog, job, update, /*reuse_new_side=*/false);
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status Admit(Request& request, Admission& admission) {
  RETURN_IF_ERROR(UpdateTerms::Of(request).Check());
  if (!Request::Merge_IsValid(request.merge()))
    return absl::InvalidArgumentError("there is no such merge");
  ASSIGN_OR_RETURN(const v1::Release live, admission.catalog.GetLive(request.model()));
  const bool adds =
      request.merge() != Request::MERGE_REPLACE && request.merge() != Request::MERGE_ONLY;
  if (request.train().empty() &&
      (!adds || admission.catalog.List<v1::Pin>(request.model(), 1).empty())) {
    return absl::InvalidArgumentError("an update needs train rows");
  }
  if (live.train_dataset().empty() &&
      (adds || (request.dev().empty() && live.dev_dataset().empty()))) {
    return absl::FailedPreconditionError(
        absl::StrCat(request.model(),
                     " was imported without its train rows, so there are none to add to. Give rows "
                     "that it never saw with --dev, and either --replace, if --train is the whole "
                     "set, or --only, to train on "
                     "the new rows alone"));
  }
  return AdmitCandidate(request, admission);
}

absl::Status Run(const Request& request, JobContext& job) {
  if (job.spec().update().empty()) RETURN_IF_ERROR(MakeUpdate(request, job));
  return SucceedWithUpdate(job, UpdateTerms::Of(request));
}

}  // namespace noflip
