#include <map>

#include "core/evaluate/lineage.h"
#include "core/jobs/importance.h"
#include "core/jobs/job_rows.h"
#include "core/jobs/new_update.h"
#include "core/jobs/workflows.h"
#include "core/weights/blend.h"

namespace noflip {
namespace {

constexpr std::string_view kLive = "live";

absl::Status CheckPair(BlendCache& blends, const Target& old, const Target& fresh) {
  if (old.key().SameWeights(fresh.key())) {
    return absl::InvalidArgumentError(absl::StrCat(
        old.Name(), " and ", fresh.Name(), " have the same weights, so there is nothing to blend"));
  }
  ASSIGN_OR_RETURN(const NetworkPtr old_network, blends.GetNetwork(old.key().old_side()));
  ASSIGN_OR_RETURN(const NetworkPtr new_network, blends.GetNetwork(fresh.key().new_side()));
  return About(absl::StrCat(old.Name(), " and ", fresh.Name()),
               CheckBlendable(*old_network, *new_network));
}

// A label that a candidate only inherited is no newer than the one that old has for the text now.
void KeepCorrections(JobContext& job, const Target& fresh, const Splits& had, Splits& given) {
  const std::string& parent = fresh.new_side.record.parent();
  const auto origin = job.runtime().Resolve(job.model(), {.checkpoint = parent});
  if (parent.empty() || !origin.ok()) return;
  const auto labels_of = [](const Splits& rows) {
    std::map<std::string, std::string> labels;
    for (const Rows* side : {&rows.train, &rows.dev}) {
      for (const v1::Row& row : *side) labels[row.text()] = row.label();
    }
    return labels;
  };
  auto then = labels_of(ReadRowsOf(job.registry(), *origin).value_or(Splits()));
  const auto now = labels_of(had);
  for (Rows* side : {&given.train, &given.dev}) {
    for (v1::Row& row : *side) {
      if (now.contains(row.text()) && then[row.text()] == row.label())
        row.set_label(now.at(row.text()));
    }
  }
}

// Old's rows, with new's added as an update's are. Given dev rows take the place of new's.
absl::StatusOr<MergedRows> RowsOfPair(JobContext& job, const Target& old, const Target& fresh,
                                      const Pins& pins, std::vector<std::string>& warnings) {
  RowsToMerge rows{.hold_out = false};
  for (const v1::Pin& pin : pins) rows.pinned.insert(pin.text());
  ASSIGN_OR_RETURN(rows.had, ReadRowsOf(job.registry(), old));
  ASSIGN_OR_RETURN(rows.given, ReadRowsOf(job.registry(), fresh));
  LabelNames names(old.Labels(), fresh.Labels());
  ASSIGN_OR_RETURN(const Splits given, ReadGivenRows(job, names, warnings));
  if (!given.dev.empty()) rows.given.dev = given.dev;
  KeepCorrections(job, fresh, rows.had, rows.given);
  ASSIGN_OR_RETURN(rows.trained, ReadTrainedTexts(job.registry(), old));
  MergedRows merged = MergeRows(rows);
  RETURN_IF_ERROR(CheckHasDev(merged.splits.dev));
  warnings.insert(warnings.end(), merged.warnings.begin(), merged.warnings.end());
  names.WarnOfUnknown(merged.splits.dev, warnings);
  return merged;
}

absl::Status MakeUpdate(const v1::PairRequest& request, JobContext& job) {
  const bool from_live = request.old_checkpoint() == kLive;
  const Runtime& runtime = job.runtime();
  ASSIGN_OR_RETURN(const Target fresh,
                   runtime.Resolve(job.model(), {.checkpoint = request.new_checkpoint()}));
  ASSIGN_OR_RETURN(const Target old,
                   from_live
                       ? SettleBase(job, fresh.Needs())
                       : runtime.Resolve(job.model(), {.checkpoint = request.old_checkpoint()}));
  RETURN_IF_ERROR(CheckPair(job.runtime().blends, old, fresh));

  NewUpdate update{.new_side = {.stored = fresh.new_side}};
  ASSIGN_OR_RETURN(const Target live, runtime.Resolve(job.model(), {}));
  if (from_live || live.key().SameWeights(old.key())) {
    update.record.set_base_release(from_live ? job.spec().base_release() : live.model.release());
  } else {
    update.warnings.push_back(
        absl::StrCat(old.Name(),
                     " is not what is live, so flips are not counted against what users see, and "
                     "releasing this needs --allow stale; `live` as the old side avoids both"));
  }
  ASSIGN_OR_RETURN(const Pins pins, job.registry().List<v1::Pin>(job.model()));
  ASSIGN_OR_RETURN(const MergedRows rows, RowsOfPair(job, old, fresh, pins, update.warnings));
  update.record.set_added_rows(rows.added);
  update.record.set_relabelled_rows(rows.relabelled);
  *update.record.mutable_tags() = request.tags();
  ASSIGN_OR_RETURN(update.old_side, SaveLiveBlend(job, old));
  if (request.blend() == v1::BLEND_KIND_FISHER) {
    ASSIGN_OR_RETURN(const WrittenImportance importance,
                     SettleImportance(job, update.old_side.stored, rows.splits));
    update.importance = importance.blob;
  }
  RETURN_IF_ERROR(MeasureUpdate(job, rows.splits, pins, UpdateTerms::Of(request), update));
  return job.Commit([&](Catalog& catalog) {
    AddUpdate(catalog, job, update, /*reuse_new_side=*/false);
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status Admit(v1::PairRequest& request, Admission& admission) {
  RETURN_IF_ERROR(UpdateTerms::Of(request).Check());
  RETURN_IF_ERROR(CheckBlendKind(request.blend()));
  std::vector<std::string> ids = {request.new_checkpoint()};
  if (request.old_checkpoint() != kLive) ids.push_back(request.old_checkpoint());
  for (const std::string& id : ids) {
    ASSIGN_OR_RETURN(const StoredCheckpoint side,
                     GetStored(admission.catalog, request.model(), id));
    admission.needs.push_back(KeyOf(side.record));
  }
  return absl::OkStatus();
}

absl::Status Run(const v1::PairRequest& request, JobContext& job) {
  if (job.spec().update().empty()) RETURN_IF_ERROR(MakeUpdate(request, job));
  return SucceedWithUpdate(job, UpdateTerms::Of(request));
}

}  // namespace noflip
