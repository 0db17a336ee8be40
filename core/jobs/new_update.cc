#include "core/jobs/new_update.h"

#include "absl/container/flat_hash_set.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/wording.h"
#include "core/evaluate/curve.h"
#include "core/evaluate/label_names.h"
#include "core/evaluate/lineage.h"
#include "core/flips/barrier.h"
#include "core/flips/changes.h"
#include "core/flips/count.h"
#include "core/flips/fading.h"
#include "core/flips/proposal.h"
#include "core/release/release.h"

namespace noflip {
namespace {

constexpr int kFewDevRows = 100;
constexpr double kMuchMoreRows = 0.1;  // As a share of the train rows.

void Propose(const Curve& curve, const Target& target, const UpdateTerms& terms,
             v1::Update& update) {
  const v1::Model& model = target.model;
  const bool unattended = terms.auto_release || HasLimit(terms.gate);
  const bool learnt_much = update.added_rows() > kMuchMoreRows * update.train_rows();
  const Proposal proposal = ProposeAlpha(
      curve.dev,
      {.rule = terms.rule,
       .most_accurate = terms.gate.has_max_nfr(),
       .adds_labels = !curve.added_labels.empty(),
       .benefit_of_doubt = learnt_much && !unattended && terms.rule != v1::ALPHA_RULE_THRESHOLD,
       .min_score = model.min_score(),
       .gate = WithBudget(terms.gate, model),
       .live_dev = curve.live_dev,
       .trained_rows = update.trained_rows(),
       .pins_held = curve.pins_held,
       .barrier = update.barrier(),
       .conflicts = update.conflicts()});
  update.set_proposed_alpha(curve.dev.alpha(proposal.column));
  update.set_proposal(proposal.reason);
  update.set_improves(proposal.improves);
  if (proposal.gate) *update.mutable_gate() = *proposal.gate;
  if (proposal.improves || update.renames().empty() || update.proposed_alpha() < 1) return;
  // Here alpha 1 is not what is live.
  const bool sides_differ = target.old_side.record.digest() != target.new_side.record.digest();
  update.set_proposal(
      absl::StrCat("old with its labels renamed or retired, and nothing else changed",
                   sides_differ ? ": " + proposal.reason : ""));
  update.set_improves(true);
  if (proposal.gate) {
    *update.mutable_gate() =
        ApplyGate(WithBudget(terms.gate, model), update.points(proposal.column));
  }
}

// Those that the update does not train on. Most are among its own dev rows.
absl::StatusOr<Rows> UnseenLiveDevRows(JobContext& job, const Target& target, const Splits& rows,
                                       const Pins& pins) {
  const absl::StatusOr<Target> live =
      job.runtime().Resolve(job.model(), {.release = target.update->base_release()});
  if (absl::IsNotFound(live.status())) return Rows();  // An imported update may bring the model.
  RETURN_IF_ERROR(live.status());
  ASSIGN_OR_RETURN(Rows live_dev, ReadLiveDevRows(job.registry(), *live, target, rows.dev));
  const Texts dev = TextSet(rows.dev);
  const auto in_dev = [&](const v1::Row& row) { return dev.contains(row.text()); };
  if (std::ranges::all_of(live_dev, in_dev)) return live_dev;
  ASSIGN_OR_RETURN(const TextKey key, KeyByTokens(job.runtime().blends, target.new_side));
  absl::flat_hash_set<uint64_t> trained;
  for (const v1::Row& row : rows.train) trained.insert(key(row.text()));
  for (const v1::Pin& pin : pins) trained.insert(key(pin.text()));
  std::erase_if(live_dev, [&](const v1::Row& row) {
    return !in_dev(row) && trained.contains(key(row.text()));
  });
  return live_dev;
}

// Sets the figures and the pins' states at the target's alpha, which an import may have off the
// grid.
absl::Status MeasureProposed(JobContext& job, const Target& target, const Curve& curve,
                             const Rows& dev, const Pins& pins, v1::Update& update) {
  if (const std::optional<int> column = curve.dev.Find(target.alpha)) {
    *update.mutable_proposed_point() = update.points(*column);
    for (v1::PinCurve& pin : *update.mutable_pins())
      pin.set_held_at_proposed_alpha(pin.held(*column));
    return absl::OkStatus();
  }
  BlendCache& blends = job.runtime().blends;
  ASSIGN_OR_RETURN(const std::vector<Answer> answers,
                   AnswerTexts(blends, target.key(), TextsOf(dev), job.Stage("evaluating")));
  AnswerTable table = curve.dev.WithoutBlends();
  table.AddBlend(target.alpha, answers);
  *update.mutable_proposed_point() = CountFlips(table, 0, update.min_score());
  ASSIGN_OR_RETURN(const Pins checked, CheckPins(blends, target.key(), pins, update.min_score()));
  for (int i = 0; i < update.pins_size(); ++i)
    update.mutable_pins(i)->set_held_at_proposed_alpha(checked[i].held());
  return absl::OkStatus();
}

void WarnOfChanges(Alpha proposed, NewUpdate& update) {
  const v1::Conflicts& conflicts = update.record.conflicts();
  for (const v1::Change& change : conflicts.changes()) {
    if (2 * change.correct(0) >= change.rows()) continue;
    update.warnings.push_back(absl::StrCat("new has hardly learnt ", NameChange(change),
                                           ": it gets ", change.correct(0), " of its ",
                                           Counted(change.rows(), "row"), " right"));
  }
  for (const v1::Change& change : UndoneChanges(conflicts, proposed)) {
    update.warnings.push_back(SayUndone(change, proposed));
  }
}

void WarnOfProposal(const Curve& curve, Alpha proposed, const Pins& pins, NewUpdate& update) {
  Pins broken;
  Pins stale;
  for (int i = 0; i < update.record.pins_size(); ++i) {
    const v1::PinCurve& pin = update.record.pins(i);
    if (!pin.held_at_proposed_alpha()) (pin.stale() ? stale : broken).push_back(pins[i]);
  }
  if (!stale.empty()) {
    update.warnings.push_back(
        absl::StrCat("these pins have a retired label, and do not bind it: ", NamePins(stale)));
  }
  if (!broken.empty()) {
    update.warnings.push_back(absl::StrCat("the proposed alpha does not hold ", NamePins(broken)));
  }
  if (const auto faded = SilencedLabels(update.record, Alpha::New(), proposed); !faded.empty()) {
    update.warnings.push_back(
        absl::StrCat("at the proposed alpha these added labels are hardly or never answered: ",
                     ListedQuoted(faded)));
  }
  if (curve.dev.rows() < kFewDevRows) {
    update.warnings.push_back(absl::StrCat("with only ", Counted(curve.dev.rows(), "dev row"),
                                           ", the figures are rough; give more dev rows"));
  }
}

// Why the update was not released. Empty if it was.
absl::StatusOr<std::string> AutoRelease(JobContext& job, const UpdateTerms& terms,
                                        const v1::Update& update) {
  if (update.released()) return "";
  if (update.has_gate() && !update.gate().passed()) return "";  // Its gate says why.
  if (!update.improves()) return absl::StrCat("nothing better was found: ", update.proposal());
  const v1::Point live_dev =
      update.live_dev_points().empty() ? v1::Point() : update.live_dev_points(0);
  if (std::string blind = SayOldIsNeverRight(update.points(0), live_dev); !blind.empty())
    return blind;
  v1::CreateReleaseRequest request;
  request.set_model(update.model());
  request.set_update(update.id());
  *request.mutable_gate() = terms.gate;
  request.set_reason(terms.reason.empty() ? "auto-release by " + job.job().id() : terms.reason);
  const Call call{.caller = job.caller(),
                  .guard = [&](Catalog& catalog) { return job.CheckAttempt(catalog); }};
  absl::Status released = CreateRelease(job.runtime(), call, request).status();
  if (released.ok()) return "";
  if (!IsRefusal(released) && !absl::IsAborted(released)) return released;
  // The advice is for a call of CreateRelease, which the caller did not make.
  return std::string(CauseOf(released));
}

}  // namespace

void NewUpdate::InheritConflicts(const v1::Update& earlier) {
  if (!earlier.has_conflicts()) return;
  *record.mutable_conflicts() = earlier.conflicts();
  for (v1::Change& change : *record.mutable_conflicts()->mutable_changes()) {
    change.set_confirmed(change.confirmed() || earlier.released());
  }
}

absl::Status UpdateTerms::Check() const {
  if (!v1::AlphaRule_IsValid(rule))
    return absl::InvalidArgumentError("there is no such alpha_rule");
  RETURN_IF_ERROR(CheckNote("reason", reason));
  return CheckGate(gate);
}

absl::StatusOr<Target> SettleBase(JobContext& job, const std::vector<Key>& other_needs) {
  Target base;
  RETURN_IF_ERROR(job.Commit([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(base, Resolve(catalog, job.model(), {.release = job.spec().base_release()}));
    if (!job.spec().base_release().empty()) return absl::OkStatus();
    job.spec().set_base_release(base.model.release());
    std::vector<Key> needs = base.Needs();
    needs.insert(needs.end(), other_needs.begin(), other_needs.end());
    catalog.SetUses(SpecKey(job.job()), needs);
    return absl::OkStatus();
  }));
  return base;
}

absl::Status CheckHasDev(const Rows& dev) {
  if (!dev.empty()) return absl::OkStatus();
  return WithReason(absl::FailedPreconditionError("there are no dev rows to measure an update on"),
                    reasons::kNoDevRows);
}

absl::Status MeasureUpdate(JobContext& job, const Splits& rows, const Pins& stored_pins,
                           const UpdateTerms& terms, NewUpdate& update, std::optional<Alpha> dial) {
  Registry& registry = job.registry();
  Target target{.model = registry.Get<v1::Model>(job.model(), job.model()).value_or(v1::Model()),
                .update = update.record,
                .old_side = update.old_side.stored,
                .new_side = update.new_side.stored};
  for (const auto& [name, digest] : update.importance.digests()) target.importance = digest;
  const Pins pins = PinsFor(target, stored_pins);
  ASSIGN_OR_RETURN(const Rows live_dev, UnseenLiveDevRows(job, target, rows, pins));
  ASSIGN_OR_RETURN(const Curve curve,
                   MeasureCurve(job.runtime().blends, target, rows.dev, rows.train, live_dev, pins,
                                job.Stage("sweeping")));
  v1::Update& record = update.record;
  record.set_model(job.model());
  record.set_job(job.job().id());
  record.set_blend(target.importance.empty() ? v1::BLEND_KIND_PLAIN : v1::BLEND_KIND_FISHER);
  record.set_train_rows(static_cast<int>(rows.train.size()));
  record.set_min_score(target.model.min_score());
  for (int column = 0; column < curve.dev.blends(); ++column) {
    *record.add_points() = CountFlips(curve.dev, column, record.min_score());
  }
  record.mutable_live_dev_points()->Assign(curve.live_dev.begin(), curve.live_dev.end());
  record.mutable_added_labels()->Assign(curve.added_labels.begin(), curve.added_labels.end());
  record.mutable_pins()->Assign(curve.pins.begin(), curve.pins.end());
  if (record.has_conflicts()) *record.mutable_conflicts() = curve.conflicts;
  for (const double loss : MeanLosses(curve.dev)) record.add_losses(loss);
  if (const auto barrier = FindBarrier(curve.dev)) *record.mutable_barrier() = *barrier;
  if (dial && IsInside(record.barrier(), dial->value())) {
    update.warnings.push_back(absl::StrCat("it was exported at alpha ", dial->value(),
                                           ", inside its loss barrier, so another is proposed"));
    dial.reset();
  }
  if (dial) {
    record.set_proposed_alpha(dial->value());
    record.set_proposal("the alpha that it was exported with");
  } else {
    Propose(curve, target, terms, record);
  }
  ASSIGN_OR_RETURN(target.alpha, Alpha::From(record.proposed_alpha()));
  RETURN_IF_ERROR(MeasureProposed(job, target, curve, rows.dev, pins, record));
  if (const v1::Point& point = record.proposed_point(); dial) {
    record.set_improves(point.correct() > point.old_correct() || !record.renames().empty());
  }
  if (const std::vector<v1::Change> open = UnconfirmedChanges(record);
      !open.empty() && (record.has_gate() || terms.auto_release)) {
    record.mutable_gate()->set_passed(false);
    record.mutable_gate()->add_reasons(SayUnconfirmed(record, open));
  }
  WarnOfProposal(curve, target.alpha, pins, update);
  WarnOfChanges(target.alpha, update);

  ASSIGN_OR_RETURN(update.train, WriteRows(registry, rows.train));
  ASSIGN_OR_RETURN(update.dev, WriteRows(registry, rows.dev));
  ASSIGN_OR_RETURN(
      update.answers,
      registry.blobs().Put({{std::string(kAnswersAttachment), Bytes(curve.dev.Serialize())}}));
  return absl::OkStatus();
}

void AddUpdate(Catalog& catalog, JobContext& job, NewUpdate& update, bool reuse_new_side) {
  v1::Update& record = update.record;
  AddCheckpoint(catalog, job, update.old_side, /*reuse=*/true);
  record.set_old_checkpoint(update.old_side.record().id());
  if (v1::Checkpoint& made = update.new_side.record();
      made.id().empty() && made.origin() == v1::Checkpoint::ORIGIN_CANDIDATE) {
    made.set_parent(record.old_checkpoint());
  }
  AddCheckpoint(catalog, job, update.new_side, reuse_new_side);
  record.set_new_checkpoint(update.new_side.record().id());
  const auto dataset = [&](const WrittenRows& rows, std::string_view description) {
    return AddDerivedDataset(catalog, job.model(), rows, description, job.caller());
  };
  record.set_train_dataset(dataset(update.train, "train rows"));
  record.set_dev_dataset(dataset(update.dev, "dev rows"));
  record.set_given_dataset(dataset(update.given, "rows given to an update"));
  if (record.has_conflicts()) {
    record.mutable_conflicts()->set_stale_dataset(dataset(update.stale, "rows judged stale"));
  }
  record.mutable_warnings()->Assign(update.warnings.begin(), update.warnings.end());
  catalog.Add(record, job.caller());
  update.answers.Merge(update.importance);
  catalog.records().SetAttachments(KeyOf(record), update.answers.digests());
  catalog.SetUses(SpecKey(job.job()), {KeyOf(record)});
  job.spec().set_update(record.id());
  job.attachments().clear();
}

absl::Status SucceedWithUpdate(JobContext& job, const UpdateTerms& terms) {
  job.runtime().live.Refresh(job.model());
  const std::string& id = job.spec().update();
  std::string refused;
  if (terms.auto_release) {
    job.Stage("releasing");
    ASSIGN_OR_RETURN(const v1::Update update, job.registry().Get<v1::Update>(job.model(), id));
    ASSIGN_OR_RETURN(refused, AutoRelease(job, terms, update));
  }
  return job.Succeed([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(v1::Update update, catalog.Get<v1::Update>(job.model(), id));
    if (terms.auto_release) {
      update.mutable_gate()->set_passed(update.released());
      if (!refused.empty()) update.mutable_gate()->add_reasons(refused);
      catalog.Put(update);
    }
    *job.job().mutable_update() = std::move(update);
    return absl::OkStatus();
  });
}

}  // namespace noflip
