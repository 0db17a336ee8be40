#include "core/release/publish.h"

#include "absl/log/log.h"
#include "core/evaluate/curve.h"
#include "core/release/dev_figures.h"
#include "core/release/effects.h"
#include "core/release/pins.h"

namespace noflip {
namespace {

v1::Release ReleaseOf(v1::Release::Kind kind, const Target& target) {
  v1::Release release;
  release.set_model(target.model.name());
  release.set_kind(kind);
  if (target.update) {
    release.set_update(target.update->id());
    release.set_old_checkpoint(target.old_side.record.id());
  }
  release.set_checkpoint(target.new_side.record.id());
  release.set_alpha(target.alpha.value());
  release.set_weights_id(target.key().weights_id());
  release.set_train_dataset(target.train_dataset());
  release.set_dev_dataset(target.dev_dataset());
  return release;
}

void Append(Catalog& catalog, v1::Model& model, v1::Release& release, const Attachments& answers,
            std::string_view caller) {
  catalog.Add(release, caller);
  catalog.records().SetAttachments(KeyOf(release), answers);
  model.set_release(release.id());
  PutChanged(catalog, model);
  auto update = catalog.Find<v1::Update>(model.name(), release.update());
  if (update && !update->released()) {
    update->set_released(true);
    update->set_release(release.id());
    if (update->has_conflicts()) {
      for (v1::Change& change : *update->mutable_conflicts()->mutable_changes())
        change.set_confirmed(true);
    }
    catalog.Put(*update);
    StartDeferredOverrides(catalog, *update);
  }
}

absl::StatusOr<std::optional<v1::Release>> FindEarlier(Catalog& catalog, const Call& call,
                                                       std::string_view model) {
  ASSIGN_OR_RETURN(const std::optional<std::string> id, catalog.Replay(call));
  if (!id) return std::nullopt;
  ASSIGN_OR_RETURN(v1::Release release, catalog.Get<v1::Release>(model, *id));
  ASSIGN_OR_RETURN(const v1::Release live, catalog.GetLive(model));
  if (live.id() != release.id()) {
    release.add_warnings(absl::StrCat("nothing changed: an earlier try of this request made ",
                                      release.id(), ", which is no longer live; ", live.id(),
                                      " is"));
  }
  return release;
}

absl::StatusOr<v1::Release> Commit(Runtime& runtime, const Call& call, const Plan& plan) {
  Files files;
  if (plan.dev) files.emplace(kAnswersAttachment, Bytes(plan.dev->Serialize()));
  const absl::StatusOr<HeldBlobs> stored = runtime.registry.blobs().Put(files);
  // Neither a bucket that is away nor a full disk stops a fix.
  if (!absl::IsUnavailable(stored.status()) && !absl::IsResourceExhausted(stored.status()))
    RETURN_IF_ERROR(stored.status());
  const HeldBlobs answers = stored.value_or(HeldBlobs());
  return runtime.registry.WriteUrgently([&](Catalog& catalog) -> absl::StatusOr<v1::Release> {
    v1::Release release = plan.release;
    ASSIGN_OR_RETURN(const auto earlier, FindEarlier(catalog, call, release.model()));
    if (earlier) return *earlier;
    if (call.guard) RETURN_IF_ERROR(call.guard(catalog));
    if (!stored.ok()) {
      release.add_warnings(
          absl::StrCat("its dev answers were not kept: ", stored.status().message()));
    }
    ASSIGN_OR_RETURN(v1::Model model, catalog.GetModel(release.model()));
    RETURN_IF_ERROR(CheckEtag(catalog, model, plan.from.model.etag()));
    Append(catalog, model, release, answers.digests(), call.caller);
    const Pins pins = catalog.List<v1::Pin>(model.name());
    for (size_t i = 0; const v1::Pin& pin : PinsFor(plan.to, pins)) {
      if (pin.SerializeAsString() != pins[i++].SerializeAsString()) catalog.Put(pin);
    }
    catalog.Remember(call, model.name(), release.id());
    return release;
  });
}

absl::StatusOr<v1::Release> Preview(Runtime& runtime, const Call& call, Plan plan) {
  const v1::Model& model = plan.from.model;
  ASSIGN_OR_RETURN(const Pins now, runtime.registry.List<v1::Pin>(model.name()));
  ASSIGN_OR_RETURN(const Pins then, CheckPins(runtime.blends, plan.to.key(), PinsFor(plan.to, now),
                                              model.min_score()));
  NotePinChanges(now, then, plan.release);
  plan.release.set_caller(call.caller);
  plan.release.set_etag(model.etag());
  return std::move(plan.release);
}

}  // namespace

Plan Draft(v1::Release::Kind kind, Target from, Target to) {
  v1::Release release = ReleaseOf(kind, to);
  release.set_previous(from.model.release());
  release.set_rollback_target(from.model.release());
  return {.from = std::move(from), .to = std::move(to), .release = std::move(release)};
}

void TakeStoredAnswers(Registry& registry, const Key& key, Plan& plan) {
  absl::StatusOr<AnswerTable> dev = ReadAnswers(registry, key);
  if (dev.ok() && dev->Find(plan.to.alpha)) plan.dev = *std::move(dev);
}

absl::StatusOr<Start> StartRelease(Runtime& runtime, const Call& call, const std::string& model,
                                   std::string_view etag, std::string_view reason) {
  RETURN_IF_ERROR(CheckNote("reason", reason));
  return runtime.registry.Read([&](Catalog& catalog) -> absl::StatusOr<Start> {
    Start start;
    ASSIGN_OR_RETURN(start.earlier, FindEarlier(catalog, call, model));
    if (start.earlier) return start;
    ASSIGN_OR_RETURN(start.live, Resolve(catalog, model, {}));
    RETURN_IF_ERROR(CheckEtag(catalog, start.live.model, etag));
    return start;
  });
}

absl::StatusOr<v1::Release> Publish(Runtime& runtime, const Call& call, Plan plan,
                                    bool validate_only) {
  ASSIGN_OR_RETURN(const BlendPtr warm, runtime.blends.Borrow(plan.to.key()));
  if (validate_only && !plan.dev && plan.to.update) {
    if (auto dev = DevAnswersAt(runtime, plan.to); dev.ok()) plan.dev = *std::move(dev);
  }
  NoteEffects(runtime.registry, call, plan);
  if (validate_only) return Preview(runtime, call, std::move(plan));

  ASSIGN_OR_RETURN(v1::Release release, Commit(runtime, call, plan));
  runtime.live.Refresh(release.model());
  LOG(INFO) << release.model() << " serves " << release.id() << ": " << plan.to.Name();
  const absl::Status reviewed = ReviewPins(runtime, release.model());
  const absl::Status measured =
      plan.dev ? absl::OkStatus() : MeasureLiveReleaseSoon(runtime, release.model());
  release = runtime.registry.Get<v1::Release>(release.model(), release.id()).value_or(release);
  if (!reviewed.ok()) {
    release.add_warnings(
        absl::StrCat("it is live, but its pins are unchecked: ", reviewed.message()));
  }
  if (!measured.ok() && !release.has_dev()) {
    release.add_warnings(
        absl::StrCat("it is live, but has no dev figures yet: ", measured.message()));
  }
  if (release.kind() == v1::Release::KIND_RELEASE) runtime.Reclaim();
  return release;
}

absl::StatusOr<v1::Release> KeepLive(Runtime& runtime, const Call& call, const Start& start,
                                     bool validate_only) {
  v1::Release release = *start.live.release;
  release.clear_warnings();
  release.clear_previous_dev();
  release.add_warnings(
      absl::StrCat("nothing changed: ", release.id(), " already serves ", start.live.Name()));
  if (validate_only) {
    release.clear_id();
    release.set_etag(start.live.model.etag());
    return release;
  }
  RETURN_IF_ERROR(runtime.registry.Write([&](Catalog& catalog) {
    catalog.Remember(call, release.model(), release.id());
    return absl::OkStatus();
  }));
  return release;
}

void AddFirstRelease(Catalog& catalog, StoredCheckpoint& checkpoint, const Attachments& answers,
                     std::string_view caller) {
  Target target{.old_side = checkpoint, .new_side = checkpoint};
  target.model.set_name(checkpoint.record.model());
  *target.model.mutable_create_time() = Now();
  target.model.set_keep(DefaultKeep(catalog));
  v1::Release release = ReleaseOf(v1::Release::KIND_FIRST, target);
  release.set_reason("the model's first checkpoint");
  if (!answers.empty()) *release.mutable_dev() = checkpoint.record.dev();
  Append(catalog, target.model, release, answers, caller);
  checkpoint.record.set_release(release.id());
  catalog.Put(checkpoint.record);
}

}  // namespace noflip
