#include <algorithm>
#include <array>
#include <map>

#include "core/checkpoint/blend.h"
#include "core/conflicts/known_rows.h"
#include "core/conflicts/record.h"
#include "core/evaluate/new_labels.h"
#include "core/jobs/finish.h"
#include "core/jobs/workflows.h"
#include "core/update/fisher.h"
#include "core/update/guard_plan.h"
#include "core/update/job_rows.h"

namespace noflip {
namespace {

constexpr std::string_view kLive = "live";

absl::Status CheckPair(PredictorCache& predictors, const Servable& old, const Servable& candidate,
                       v1::BlendKind blend) {
  if (old.key().WithoutGuard().SameWeights(candidate.key())) {
    return absl::InvalidArgumentError(
        absl::StrCat(old.Name(), " and ", candidate.Name(),
                     " have the same weights, so there is nothing to blend"));
  }
  if (old.input() != v1::TEXT_INPUT_EITHER && candidate.input() != v1::TEXT_INPUT_EITHER &&
      (old.input() == v1::TEXT_INPUT_PAIR) != (candidate.input() == v1::TEXT_INPUT_PAIR)) {
    return Refuse("only one of ", old.Name(), " and ", candidate.Name(),
                  " reads pairs of texts; give each a model of its own");
  }
  if (blend == v1::BLEND_KIND_GUARDED && &old.task() == &candidate.task()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const CheckpointPtr old_end, predictors.Load(old.key().old_side()));
  ASSIGN_OR_RETURN(const CheckpointPtr new_end, predictors.Load(candidate.key().new_side()));
  return About(absl::StrCat(old.Name(), " and ", candidate.Name()),
               CheckBlendable(*old_end, *new_end));
}

// Where the candidate only inherited a text's label, old's current label for that text wins.
void KeepCorrections(JobContext& job, const Servable& candidate, const Splits& had, Splits& given) {
  const std::string& parent = candidate.new_side.record.parent();
  const auto origin = job.Resolve({.checkpoint = parent});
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
absl::StatusOr<MergedRows> RowsOfPair(JobContext& job, const Servable& old,
                                      const Servable& candidate, const Pins& pins,
                                      const Renames& renames, Warnings& warnings) {
  RowsToMerge rows{.hold_out = false};
  for (const v1::Pin& pin : pins) rows.pinned.insert(pin.text());
  ASSIGN_OR_RETURN(rows.had, ReadRowsOf(job.registry(), old));
  ASSIGN_OR_RETURN(rows.given, ReadMarkedRowsOf(job.registry(), candidate));
  LabelNames names(old.Labels(), candidate.Labels());
  ASSIGN_OR_RETURN(Splits given, ReadGivenRows(job, names, warnings));
  RETURN_IF_ERROR(ConformRows(old.task(), old.input(), given));
  RETURN_IF_ERROR(CheckNotNumbered(names.known(), given.dev));
  if (!given.dev.empty()) rows.given.dev = given.dev;
  RenameRows(renames, rows.had);
  RenameRows(renames, rows.given);
  KeepCorrections(job, candidate, rows.had, rows.given);
  KnownRows memory;
  for (const Rows* side : {&rows.had.train, &rows.had.dev}) memory.Add(*side);
  for (Rows* side : {&rows.given.train, &rows.given.dev}) memory.Recall(*side);
  ASSIGN_OR_RETURN(rows.trained,
                   ReadTrainedTexts(job.registry(), std::array{candidate, old}, warnings));
  ASSIGN_OR_RETURN(rows.key, KeyByTokens(job.predictors(), candidate.new_side));
  MergedRows merged = MergeRows(rows);
  RETURN_IF_ERROR(CheckHasDev(merged.splits.dev));
  warnings.insert(warnings.end(), merged.warnings.begin(), merged.warnings.end());
  std::vector<std::string> labels = candidate.Labels();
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

// Returns the renames that the candidate was trained with, and the renames that old has had since.
RenameList RenamesBetween(Catalog& catalog, const Servable& old, const Servable& candidate) {
  const v1::Update maker = FindMaker(catalog, candidate.new_side.record).value_or(v1::Update());
  RenameList renames = maker.renames();
  const LabelNames names(old);
  const std::vector<v1::Rename> earlier = old.AllRenames();
  for (const std::string& label : candidate.Labels()) {
    if (names.Knows(label) || std::ranges::count(earlier, label, &v1::Rename::label) == 0 ||
        std::ranges::count(maker.added_labels(), label, &v1::AddedLabel::label) > 0) {
      continue;
    }
    v1::Rename& rename = *renames.Add();
    rename.set_label(label);
    rename.set_new_label(names.CurrentName(label));
  }
  return renames;
}

// A change of meaning that new was trained for is one here too, unless old has made it already.
absl::StatusOr<std::optional<ConflictRecord>> InheritConflicts(JobContext& job,
                                                               const Servable& candidate,
                                                               const Splits& rows,
                                                               const Renames& renames) {
  std::optional<v1::Update> maker;
  RETURN_IF_ERROR(job.registry().Read([&](Catalog& catalog) {
    maker = FindMaker(catalog, candidate.new_side.record);
    return absl::OkStatus();
  }));
  const bool marked = std::ranges::any_of(rows.train, &v1::Row::changed) ||
                      std::ranges::any_of(rows.dev, &v1::Row::changed);
  if (!maker || !marked) return std::nullopt;
  RenameChanges(renames, *maker->mutable_conflicts());
  if (maker->conflicts().changes().empty()) return std::nullopt;
  ASSIGN_OR_RETURN(Rows stale, ReadDataset(job.registry(), maker->conflicts().stale_dataset()));
  RenameRows(renames, stale);
  return ConflictRecord::InheritedFrom(*maker, std::move(stale));
}

// The release that serves `old`, or an empty string and a warning if none does.
absl::StatusOr<std::string> BaseReleaseOf(JobContext& job, const Servable& old,
                                          Warnings& warnings) {
  if (old.release) return old.release->id();
  ASSIGN_OR_RETURN(const Servable live, job.Resolve({}));
  if (live.key().SameWeights(old.key())) return live.model.release();
  warnings.push_back(
      absl::StrCat(old.Name(),
                   " is not what is live, so flips are not counted against what users see, and "
                   "its release must allow a stale update; `live` as the old side avoids both"));
  return "";
}

absl::Status MakePairedUpdate(const v1::PairRequest& request, JobContext& job) {
  Warnings warnings;
  const Renames renames = RenamesOf(request.renames());
  ASSIGN_OR_RETURN(const Servable candidate, job.Resolve({.checkpoint = request.new_checkpoint()}));
  ASSIGN_OR_RETURN(const Servable old, request.old_checkpoint() == kLive
                                           ? job.BaseRelease(candidate.Needs())
                                           : job.Resolve({.checkpoint = request.old_checkpoint()}));
  RETURN_IF_ERROR(CheckPair(job.predictors(), old, candidate, request.blend()));
  ASSIGN_OR_RETURN(const std::string base_release, BaseReleaseOf(job, old, warnings));
  ASSIGN_OR_RETURN(const Pins pins, job.registry().List<v1::Pin>(job.model()));
  ASSIGN_OR_RETURN(const MergedRows rows, RowsOfPair(job, old, candidate, pins, renames, warnings));
  ASSIGN_OR_RETURN(const auto conflicts, InheritConflicts(job, candidate, rows.splits, renames));
  ASSIGN_OR_RETURN(const StagedCheckpoint old_side, StageRenamed(job, old, renames));
  ASSIGN_OR_RETURN(const StagedEarlierModels earlier, StageEarlierModels(job, old, renames));
  ASSIGN_OR_RETURN(const StagedCheckpoint new_side, StageRenamed(job, candidate, renames));
  ASSIGN_OR_RETURN(const StagedFisher fisher, request.blend() == v1::BLEND_KIND_FISHER
                                                  ? StageFisher(job, old_side.stored, rows.splits)
                                                  : StagedFisher());
  std::optional<v1::Guard> guard;
  if (request.blend() == v1::BLEND_KIND_GUARDED) {
    ASSIGN_OR_RETURN(guard, PlanGuard(job, old_side.stored, new_side.stored, rows.splits.dev,
                                      /*fine_tuned=*/false));
  }
  const UpdateDraft draft = {.base_release = base_release,
                             .old_side = old_side,
                             .new_side = new_side,
                             .fisher = fisher.blob,
                             .guard = guard,
                             .earlier = earlier,
                             .renames = RenameHistory::Of(old, renames),
                             .rows = rows.splits,
                             .counts = rows,
                             .conflicts = conflicts,
                             .tags = request.tags()};
  return CommitUpdate(job, draft, pins, UpdateOptions::Of(request), std::move(warnings));
}

}  // namespace

absl::Status Admit(v1::PairRequest& request, JobAdmission& admission) {
  RETURN_IF_ERROR(UpdateOptions::Of(request).Check());

  std::vector<Servable> sides;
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
  ASSIGN_OR_RETURN(const v1::BlendKind blend, ChooseBlend(request.blend(), sides[0]));
  request.set_blend(blend);
  if (!request.renames().empty()) return AdmitRenames(sides, *request.mutable_renames());
  *request.mutable_renames() = RenamesBetween(admission.catalog, sides[0], sides[1]);
  return absl::OkStatus();
}

absl::Status Run(const v1::PairRequest& request, JobContext& job, Publisher& publisher) {
  if (job.spec().update().empty()) RETURN_IF_ERROR(MakePairedUpdate(request, job));
  return SucceedWithUpdate(job, publisher, UpdateOptions::Of(request));
}

}  // namespace noflip
