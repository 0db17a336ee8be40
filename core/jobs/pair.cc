#include <array>
#include <map>

#include "core/conflicts/memory.h"
#include "core/conflicts/record.h"
#include "core/evaluate/lineage.h"
#include "core/evaluate/new_labels.h"
#include "core/jobs/importance.h"
#include "core/jobs/job_rows.h"
#include "core/jobs/new_update.h"
#include "core/jobs/renaming.h"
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
                                      const Pins& pins, const Renames& renames,
                                      std::vector<std::string>& warnings) {
  RowsToMerge rows{.hold_out = false};
  for (const v1::Pin& pin : pins) rows.pinned.insert(pin.text());
  ASSIGN_OR_RETURN(rows.had, ReadRowsOf(job.registry(), old));
  ASSIGN_OR_RETURN(rows.given, ReadMarkedRowsOf(job.registry(), fresh));
  LabelNames names(old.Labels(), fresh.Labels());
  ASSIGN_OR_RETURN(const Splits given, ReadGivenRows(job, names, warnings));
  RETURN_IF_ERROR(CheckAnswersSuit(old.parses(), given));
  RETURN_IF_ERROR(CheckNotNumbered(names.known(), given.dev));
  if (!given.dev.empty()) rows.given.dev = given.dev;
  RenameRows(renames, rows.had);
  RenameRows(renames, rows.given);
  KeepCorrections(job, fresh, rows.had, rows.given);
  RowMemory memory;
  for (const Rows* side : {&rows.had.train, &rows.had.dev}) memory.Add(*side);
  for (Rows* side : {&rows.given.train, &rows.given.dev}) memory.Recall(*side);
  ASSIGN_OR_RETURN(rows.trained,
                   ReadTrainedTexts(job.registry(), std::array{fresh, old}, warnings));
  ASSIGN_OR_RETURN(rows.key, KeyByTokens(job.runtime().blends, fresh.new_side));
  MergedRows merged = MergeRows(rows);
  RETURN_IF_ERROR(CheckHasDev(merged.splits.dev));
  warnings.insert(warnings.end(), merged.warnings.begin(), merged.warnings.end());
  std::vector<std::string> labels = fresh.Labels();
  for (const auto& [label, to] : renames) labels.push_back(to);
  LabelNames(old.Labels(), labels).WarnOfUnknown(merged.splits.dev, warnings);
  return merged;
}

// The kept update that trained a checkpoint, if there is one.
std::optional<v1::Update> FindMaker(Catalog& catalog, const v1::Checkpoint& checkpoint) {
  for (v1::Update& update : catalog.List<v1::Update>(checkpoint.model())) {
    if (!update.pruned() && update.job() == checkpoint.job() &&
        update.new_checkpoint() == checkpoint.id()) {
      return std::move(update);
    }
  }
  return std::nullopt;
}

// Those that new was trained with, and those that old has had since.
RenameList RenamesBetween(Catalog& catalog, const Target& old, const Target& fresh) {
  const v1::Update maker = FindMaker(catalog, fresh.new_side.record).value_or(v1::Update());
  RenameList renames = maker.renames();
  const LabelNames names(old);
  const std::vector<v1::Rename> earlier = old.AllRenames();
  for (const std::string& label : fresh.Labels()) {
    if (names.Knows(label) || std::ranges::count(earlier, label, &v1::Rename::label) == 0 ||
        std::ranges::count(maker.added_labels(), label, &v1::AddedLabel::label) > 0) {
      continue;
    }
    v1::Rename& rename = *renames.Add();
    rename.set_label(label);
    rename.set_new_label(names.Today(label));
  }
  return renames;
}

// A change of meaning that new was trained for is one here too, unless old has made it already.
absl::Status InheritConflicts(JobContext& job, const Target& fresh, const Splits& rows,
                              const Renames& renames, NewUpdate& update) {
  std::optional<v1::Update> maker;
  RETURN_IF_ERROR(job.registry().Read([&](Catalog& catalog) {
    maker = FindMaker(catalog, fresh.new_side.record);
    return absl::OkStatus();
  }));
  const bool marked = std::ranges::any_of(rows.train, &v1::Row::changed) ||
                      std::ranges::any_of(rows.dev, &v1::Row::changed);
  if (!maker || !marked) return absl::OkStatus();
  RenameChanges(renames, *maker->mutable_conflicts());
  if (maker->conflicts().changes().empty()) maker->clear_conflicts();
  update.InheritConflicts(*maker);
  ASSIGN_OR_RETURN(Rows stale, ReadDataset(job.registry(), maker->conflicts().stale_dataset()));
  RenameRows(renames, stale);
  ASSIGN_OR_RETURN(update.stale, WriteRows(job.registry(), stale));
  return absl::OkStatus();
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

  NewUpdate update;
  const Renames renames = RenamesOf(request.renames());
  ASSIGN_OR_RETURN(const Target live, runtime.Resolve(job.model(), {}));
  if (from_live || live.key().SameWeights(old.key())) {
    update.record.set_base_release(from_live ? job.spec().base_release() : live.model.release());
  } else {
    update.warnings.push_back(
        absl::StrCat(old.Name(),
                     " is not what is live, so flips are not counted against what users see, and "
                     "its release must allow a stale update; `live` as the old side avoids both"));
  }
  ASSIGN_OR_RETURN(const Pins pins, job.registry().List<v1::Pin>(job.model()));
  ASSIGN_OR_RETURN(const MergedRows rows,
                   RowsOfPair(job, old, fresh, pins, renames, update.warnings));
  RETURN_IF_ERROR(InheritConflicts(job, fresh, rows.splits, renames, update));
  update.record.set_added_rows(rows.added);
  update.record.set_relabelled_rows(rows.relabelled);
  update.record.set_trained_rows(rows.trained_dev);
  *update.record.mutable_tags() = request.tags();
  RETURN_IF_ERROR(SetOldSide(job, old, renames, update));
  ASSIGN_OR_RETURN(update.new_side, RenameSide(job, fresh, renames));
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
  std::vector<Target> sides;
  for (const std::string& id : {request.old_checkpoint(), request.new_checkpoint()}) {
    const bool live = sides.empty() && id == kLive;
    if (!live) {
      ASSIGN_OR_RETURN(const StoredCheckpoint side,
                       GetStored(admission.catalog, request.model(), id));
      admission.needs.push_back(KeyOf(side.record));
    }
    ASSIGN_OR_RETURN(sides.emplace_back(),
                     Resolve(admission.catalog, request.model(), {.checkpoint = live ? "" : id}));
  }
  if (!request.renames().empty()) return AdmitRenames(sides, *request.mutable_renames());
  *request.mutable_renames() = RenamesBetween(admission.catalog, sides[0], sides[1]);
  return absl::OkStatus();
}

absl::Status Run(const v1::PairRequest& request, JobContext& job) {
  if (job.spec().update().empty()) RETURN_IF_ERROR(MakeUpdate(request, job));
  return SucceedWithUpdate(job, UpdateTerms::Of(request));
}

}  // namespace noflip
