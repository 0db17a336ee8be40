#include <algorithm>

#include "core/base/printable.h"
#include "core/jobs/bundle.h"
#include "core/jobs/new_update.h"
#include "core/jobs/workflows.h"
#include "core/release/pins.h"
#include "core/release/publish.h"
#include "core/store/uploads.h"
#include "core/weights/folder.h"

namespace noflip {
namespace {

template <typename Record>
absl::StatusOr<Splits> RowsOf(const Files& files, const Record& record) {
  Splits rows;
  ASSIGN_OR_RETURN(rows.train, ReadBundledRows(files, record.train_dataset()));
  ASSIGN_OR_RETURN(rows.dev, ReadBundledRows(files, record.dev_dataset()));
  return rows;
}

// Keeps the record of what made it, but not the ids that it had elsewhere.
absl::StatusOr<NewCheckpoint> ReadSide(JobContext& job, const Files& files,
                                       const std::string& folder, const v1::Checkpoint& exported) {
  const absl::StatusOr<NetworkPtr> network = ReadExported(Under(folder, files));
  RETURN_IF_ERROR(About(folder, network.status()));
  RETURN_IF_ERROR(CheckTags(exported.tags()));
  ASSIGN_OR_RETURN(const Splits rows, RowsOf(files, exported));
  ASSIGN_OR_RETURN(NewCheckpoint side, WriteCheckpoint(job, **network, exported.origin(), rows));
  v1::Checkpoint& record = side.record();
  record.set_source(absl::StrCat(exported.id(), " of ", exported.model(), ", exported",
                                 exported.source().empty() ? "" : "; from ", exported.source()));
  RETURN_IF_ERROR(CheckNote("source", record.source()));
  record.set_blend_weights_id(exported.blend_weights_id());
  if (exported.has_recipe()) *record.mutable_recipe() = exported.recipe();
  record.set_unlabelled_rows(exported.unlabelled_rows());
  record.set_training_seconds(exported.training_seconds());
  *record.mutable_versions() = exported.versions();
  *record.mutable_tags() = exported.tags();
  return side;
}

absl::StatusOr<HeldBlobs> ReadBundledImportance(JobContext& job, const Files& files,
                                                const StoredCheckpoint& old) {
  const auto file = files.find(kBundledImportance);
  if (file == files.end()) {
    return absl::InvalidArgumentError(absl::StrCat("update.json describes a Fisher blend, but ",
                                                   kBundledImportance, " is missing"));
  }
  ASSIGN_OR_RETURN(const NetworkPtr network,
                   job.runtime().blends.GetNetwork(BlendKey(old).old_side()));
  const absl::StatusOr<Importance> importance = ReadImportance(file->second, *network);
  RETURN_IF_ERROR(About(kBundledImportance,
                        importance.ok() ? CheckImportance(**importance) : importance.status()));
  return job.registry().blobs().Put({{std::string(kImportanceAttachment), file->second}});
}

// The bundle's pins that the model lacks. Where the two disagree, the model's stands.
absl::StatusOr<Pins> PinsToAdd(const std::string& model, const store::v1::Bundle& bundle,
                               Pins existing, std::vector<std::string>& warnings) {
  Pins added;
  for (const v1::Pin& exported : bundle.pins()) {
    if (exported.text().size() > kMostPinBytes || exported.label().empty()) {
      return absl::InvalidArgumentError("update.json has a pin that is too long, or has no label");
    }
    if (const auto own = std::ranges::find(existing, exported.text(), &v1::Pin::text);
        own != existing.end()) {
      if (own->label() == exported.label()) continue;
      warnings.push_back(absl::StrCat("kept ", NamePins({&*own, 1}), ", which the folder pins to ",
                                      Quoted(exported.label())));
      continue;
    }
    v1::Pin& pin = added.emplace_back();
    pin.set_model(model);
    pin.set_text(exported.text());
    pin.set_label(exported.label());
    pin.set_override(exported.override() || !exported.override_ended_by().empty());
    pin.set_reason(exported.reason());
    pin.set_stale(exported.stale());
    pin.set_given_label(exported.given_label());
    existing.push_back(pin);
  }
  return added;
}

// The update's pin curves start with those of `added`. Returns the ids of those to be overridden.
absl::StatusOr<std::vector<std::string>> AddPins(Catalog& catalog, JobContext& job, Pins added,
                                                 v1::Update& update) {
  Pins existing = catalog.List<v1::Pin>(job.model());
  std::vector<std::string> overrides;
  for (size_t i = 0; i < added.size(); ++i) {
    const bool overridden = added[i].override();
    added[i].set_override(false);
    RETURN_IF_ERROR(PutPin(catalog, existing, added[i], job.caller()));
    update.mutable_pins(static_cast<int>(i))->set_pin(added[i].id());
    if (overridden) overrides.push_back(added[i].id());
  }
  return overrides;
}

absl::Status TakeLabelChanges(JobContext& job, const Files& files, const v1::Update& exported,
                              NewUpdate& update) {
  *update.record.mutable_renames() = exported.renames();
  *update.record.mutable_earlier_renames() = exported.earlier_renames();
  update.record.set_renamed_weights_id(exported.renamed_weights_id());
  update.InheritConflicts(exported);
  ASSIGN_OR_RETURN(const Rows stale, ReadBundledRows(files, exported.conflicts().stale_dataset()));
  ASSIGN_OR_RETURN(update.stale, WriteRows(job.registry(), stale));
  return absl::OkStatus();
}

absl::Status NoteBase(Catalog& catalog, NewUpdate& update) {
  ASSIGN_OR_RETURN(const Target live, Resolve(catalog, update.record.model(), {}));
  if (Target{.update = update.record, .old_side = update.old_side.stored}.StartsFrom(live)) {
    update.record.set_base_release(live.model.release());
  } else {
    update.warnings.push_back(absl::StrCat("it starts from other weights than ",
                                           live.model.release(), " serves, so it is stale here"));
  }
  return absl::OkStatus();
}

absl::Status MakeUpdate(JobContext& job) {
  job.Stage("reading");
  ASSIGN_OR_RETURN(const Files files, job.ReadFiles(kUploadedFiles));
  ASSIGN_OR_RETURN(const store::v1::Bundle bundle,
                   ReadBundle(files, Under(kUploadedFiles, job.attachments())));
  ASSIGN_OR_RETURN(const Alpha dial, Alpha::From(bundle.alpha()));
  RETURN_IF_ERROR(CheckTags(bundle.update().tags()));
  ASSIGN_OR_RETURN(const Splits rows, RowsOf(files, bundle.update()));
  RETURN_IF_ERROR(CheckHasDev(rows.dev));
  NewUpdate update;
  ASSIGN_OR_RETURN(update.old_side, ReadSide(job, files, "old/", bundle.old_checkpoint()));
  ASSIGN_OR_RETURN(update.new_side, ReadSide(job, files, "new/", bundle.new_checkpoint()));
  if (bundle.update().blend() == v1::BLEND_KIND_FISHER) {
    ASSIGN_OR_RETURN(update.importance, ReadBundledImportance(job, files, update.old_side.stored));
  }
  ASSIGN_OR_RETURN(const Rows given, ReadBundledRows(files, bundle.update().given_dataset()));
  ASSIGN_OR_RETURN(update.given, WriteRows(job.registry(), given));
  update.record.set_added_rows(bundle.update().added_rows());
  update.record.set_relabelled_rows(bundle.update().relabelled_rows());
  update.record.set_trained_rows(bundle.update().trained_rows());
  *update.record.mutable_tags() = bundle.update().tags();
  RETURN_IF_ERROR(TakeLabelChanges(job, files, bundle.update(), update));

  // For a new model, the old side goes live.
  const absl::StatusOr<Target> live = job.runtime().Resolve(job.model(), {});
  const BlendKey serving = live.ok() ? live->key() : BlendKey(update.old_side.stored);
  ASSIGN_OR_RETURN(const BlendPtr warm, job.runtime().blends.Borrow(serving));
  ASSIGN_OR_RETURN(const Rows old_dev,
                   ReadBundledRows(files, bundle.old_checkpoint().dev_dataset()));
  ASSIGN_OR_RETURN(const HeldBlobs old_answers, MeasureAlone(job, update.old_side, old_dev));
  ASSIGN_OR_RETURN(const Pins existing, job.registry().List<v1::Pin>(job.model()));
  ASSIGN_OR_RETURN(Pins added, PinsToAdd(job.model(), bundle, existing, update.warnings));
  ASSIGN_OR_RETURN(added, CheckPins(job.runtime().blends, serving, added,
                                    live.ok() ? live->model.min_score() : 0));
  Pins pins = added;
  pins.insert(pins.end(), existing.begin(), existing.end());
  RETURN_IF_ERROR(MeasureUpdate(job, rows, pins, {}, update, dial));

  return job.Commit([&](Catalog& catalog) -> absl::Status {
    if (!catalog.Find<v1::Model>(job.model(), job.model())) {
      AddCheckpoint(catalog, job, update.old_side, /*reuse=*/false);
      AddFirstRelease(catalog, update.old_side.stored, old_answers.digests(), job.caller());
    }
    RETURN_IF_ERROR(NoteBase(catalog, update));
    ASSIGN_OR_RETURN(const auto overrides, AddPins(catalog, job, added, update.record));
    AddUpdate(catalog, job, update, /*reuse_new_side=*/true);
    DeferOverrides(catalog, update.record, overrides);
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status Admit(v1::ImportUpdateRequest& request, Admission& admission) {
  RETURN_IF_ERROR(CheckModelName(request.model()));
  ASSIGN_OR_RETURN(admission.files, TakeUploadedFiles(admission.catalog, request.upload()));
  return absl::OkStatus();
}

absl::Status Run(const v1::ImportUpdateRequest& /*request*/, JobContext& job) {
  if (job.spec().update().empty()) RETURN_IF_ERROR(MakeUpdate(job));
  RETURN_IF_ERROR(ReviewPins(job.runtime(), job.model()));
  return SucceedWithUpdate(job, {});
}

}  // namespace noflip
