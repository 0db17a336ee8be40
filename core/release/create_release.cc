#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/data/label_spelling.h"
#include "core/evaluate/lineage.h"
#include "core/evaluate/pin_checks.h"
#include "core/flips/barrier.h"
#include "core/flips/changes.h"
#include "core/flips/count.h"
#include "core/flips/gate.h"
#include "core/release/publisher.h"
#include "core/store/datasets.h"

namespace noflip {
namespace {

using Request = v1::CreateReleaseRequest;

bool Allows(const Request& request, Request::Allow check) {
  return std::ranges::find(request.allow(), check) != request.allow().end();
}

// An update that proposes alpha 1 found nothing better. Under a gate that is a failure, unless the
// caller names an alpha.
absl::Status CheckProposal(const Request& request, const v1::Gate& gate, const Servable& to) {
  if (!to.update || to.update->released() || request.has_alpha() || to.alpha != Alpha::Old() ||
      to.update->improves() || (!HasLimit(gate) && !to.update->has_gate())) {
    return absl::OkStatus();
  }
  return Refusal(reasons::kGateProposesOld,
                 absl::StrCat(to.update->id(), " was not released: its proposal is alpha 1 (",
                              to.update->proposal(), ")"));
}

absl::Status CheckNotStale(const Servable& served, const Servable& to) {
  if (!IsStale(to, served)) return absl::OkStatus();
  const v1::Update& update = *to.update;
  const v1::Release& live = *served.release;
  return Refusal(
      reasons::kStale,
      absl::StrCat(update.id(), " is stale: it starts from ",
                   update.base_release().empty() ? update.old_checkpoint() : update.base_release(),
                   ", but ", live.id(), " is live (", served.Name(), ", by ",
                   Printable(live.caller()), "), and releasing it would undo that"),
      {{"model", update.model()},
       {"checkpoint", update.new_checkpoint()},
       {"dataset", update.dev_dataset()}});
}

absl::Status CheckOutsideBarrier(const Servable& to) {
  if (!to.update || !IsInside(to.update->barrier(), to.alpha.value())) return absl::OkStatus();
  return Refusal(
      reasons::kBarrier,
      absl::StrCat("nothing was released: ", DescribeInsideBarrier(*to.update, to.alpha.value())));
}

// A change of meaning must be confirmed even if its candidate is released alone or in another pair,
// so this looks for the update that trained each side.
absl::Status CheckConfirmed(Catalog& catalog, const Request& request, const ReleasePlan& plan) {
  const Servable& to = plan.to;
  std::vector<v1::Update> makers;
  if (to.update) makers.push_back(*to.update);
  if (!to.release && !(to.update && (to.update->released() || to.update->has_conflicts()))) {
    for (v1::Update& update : catalog.List<v1::Update>(request.model())) {
      const std::string& made = update.new_checkpoint();
      if (made == plan.from.new_side.record.id() || made == plan.from.old_side.record.id())
        continue;
      if (made == to.new_side.record.id() || made == to.old_side.record.id())
        makers.push_back(std::move(update));
    }
  }
  for (const v1::Update& maker : makers) {
    std::vector<v1::Change> open = UnconfirmedChanges(maker);
    std::erase_if(open, [&](const v1::Change& change) {
      return std::ranges::count(request.confirmed_changes(), SpellingKey(change.label()),
                                SpellingKey) > 0;
    });
    if (open.empty()) continue;
    return About(to.Name() + " was not released", RefuseUnconfirmed(maker, open));
  }
  return absl::OkStatus();
}

// A checkpoint alone and a stale update are measured against what is live.
bool IsAgainstOwnOld(const ReleasePlan& plan) {
  return plan.to.update && !IsStale(plan.to, plan.from);
}

// Measures the plan on the rows that neither model was trained on. The result is unset if there are
// none.
absl::StatusOr<std::optional<AnswerTable>> MeasureUnseen(const DevEvaluator& evaluator,
                                                         const ReleasePlan& plan, Rows rows,
                                                         Warnings& warnings) {
  const WeightsKey old = IsAgainstOwnOld(plan) ? plan.to.OldKey() : plan.from.key();
  ASSIGN_OR_RETURN(AnswerTable table,
                   evaluator.AnswersToUnseen(plan.to, plan.from, old, std::move(rows), warnings));
  if (table.rows() == 0) return std::nullopt;
  return table;
}

// Sets the plan's dev answers, at exactly its alpha. Returns how many dev rows were left out for
// being trained on.
absl::StatusOr<int> MeasureDev(Registry& registry, const DevEvaluator& evaluator,
                               const v1::Gate& gate, ReleasePlan& plan) {
  // An update of format 1 kept only exact copies of its train rows out of dev.
  const bool may_have_copies =
      HasLimit(gate) && plan.to.update && !plan.to.update->has_proposed_point();
  if (IsAgainstOwnOld(plan) && !may_have_copies && !plan.to.update->dev_dataset().empty()) {
    ASSIGN_OR_RETURN(plan.dev, evaluator.AnswersOfUpdate(plan.to));
    return plan.to.update->trained_rows();
  }
  if (plan.release.dev_dataset().empty()) plan.release.set_dev_dataset(plan.from.dev_dataset());
  ASSIGN_OR_RETURN(const Rows dev, ReadDataset(registry, plan.release.dev_dataset()));
  Warnings warnings;
  ASSIGN_OR_RETURN(plan.dev, MeasureUnseen(evaluator, plan, dev, warnings));
  plan.release.mutable_warnings()->Add(warnings.begin(), warnings.end());
  return static_cast<int>(dev.size()) - (plan.dev ? plan.dev->rows() : 0);
}

// Counts the plan's flips on the live model's own dev rows, where a flip limit holds too.
absl::StatusOr<v1::Point> MeasureLiveDev(Registry& registry, const DevEvaluator& evaluator,
                                         const ReleasePlan& plan) {
  const Servable& to = plan.to;
  if (IsAgainstOwnOld(plan) && to.update->min_score() == to.model.min_score()) {
    const auto stored =
        std::ranges::find(to.update->live_dev_points(), to.alpha.value(), &v1::Point::alpha);
    if (stored != to.update->live_dev_points().end()) return *stored;
  }
  ASSIGN_OR_RETURN(const Rows dev, ReadDataset(registry, to.update ? to.dev_dataset() : ""));
  ASSIGN_OR_RETURN(Rows rows, ReadLiveDevRows(registry, plan.from, to, dev));
  Warnings said_already;
  ASSIGN_OR_RETURN(const std::optional<AnswerTable> table,
                   MeasureUnseen(evaluator, plan, std::move(rows), said_already));
  return table ? CountFlips(*table, 0, to.model.min_score()) : v1::Point();
}

absl::Status CheckLimits(const v1::Gate& gate, const ReleasePlan& plan,
                         const GateEvidence& evidence, std::string_view verdict) {
  if (!HasLimit(gate)) return absl::OkStatus();
  const std::string refused = absl::StrCat(plan.to.Name(), verdict);
  if (!plan.dev) {
    return Refusal(reasons::kGateHasNoDevRows,
                   absl::StrCat(refused, "there are no unseen dev rows to apply the gate on"),
                   {{"model", plan.release.model()}, {"checkpoint", plan.release.checkpoint()}});
  }
  const v1::Point point =
      CountFlips(*plan.dev, *plan.dev->Find(plan.to.alpha), plan.from.model.min_score());
  const v1::GateResult result = ApplyGate(gate, point, evidence);
  if (result.passed()) return absl::OkStatus();
  return Refusal(reasons::kGate,
                 absl::StrCat(refused, "on dev, ", absl::StrJoin(result.reasons(), "; ")));
}

absl::Status CheckHeldPins(Registry& registry, PredictorCache& predictors,
                           const ReleasePlan& plan) {
  const v1::Model& model = plan.from.model;
  ASSIGN_OR_RETURN(Pins held, registry.List<v1::Pin>(model.name()));
  held = PinsFor(plan.to, std::move(held));
  std::erase_if(held, [&](const v1::Pin& pin) { return !pin.held() || pin.stale(); });
  ASSIGN_OR_RETURN(const Pins then, CheckPins(predictors, plan.to.key(), held, model.min_score()));
  const Pins broken = HeldOnlyBy(held, then);
  if (broken.empty()) return absl::OkStatus();
  return Refusal(reasons::kPins,
                 absl::StrCat(plan.to.Name(), " was not released: it would break ",
                              Counted(broken.size(), "pin"), ": ", NamePins(broken)));
}

}  // namespace

absl::StatusOr<v1::Release> Publisher::Release(const Call& call, const Request& request) {
  RETURN_IF_ERROR(CheckGate(request.gate()));
  ASSIGN_OR_RETURN(const ReleaseStart start,
                   StartRelease(call, request.model(), request.etag(), request.reason()));
  if (start.earlier) return *start.earlier;
  ASSIGN_OR_RETURN(const Servable to, Resolve(registry_, request.model(), Which::Of(request),
                                              Otherwise::kPendingUpdate));
  ReleasePlan plan = PlanRelease(v1::Release::KIND_RELEASE, start.live, to);
  if (to.Name() == start.live.Name() && to.alpha == start.live.alpha) {
    RETURN_IF_ERROR(HasLimit(request.gate()) ? MeasureLiveRelease(request.model())
                                             : absl::OkStatus());
    TakeStoredAnswers(registry_, KeyOf(*start.live.release), plan);
    RETURN_IF_ERROR(
        CheckLimits(request.gate(), plan, {}, " is live already, but fails the gate: "));
    return KeepLive(call, start, request.validate_only());
  }

  const v1::Gate gate = WithBudget(request.gate(), start.live.model);
  RETURN_IF_ERROR(
      registry_.Read([&](Catalog& catalog) { return CheckConfirmed(catalog, request, plan); }));
  RETURN_IF_ERROR(CheckProposal(request, gate, to));
  if (!Allows(request, Request::ALLOW_STALE)) RETURN_IF_ERROR(CheckNotStale(start.live, to));
  if (!Allows(request, Request::ALLOW_BARRIER)) RETURN_IF_ERROR(CheckOutsideBarrier(to));
  ASSIGN_OR_RETURN(const PredictorPtr warm, predictors_.Borrow(to.key()));
  plan.release.set_reason(request.reason());
  GateEvidence evidence;
  ASSIGN_OR_RETURN(evidence.trained_rows, MeasureDev(registry_, evaluator_, gate, plan));
  if (gate.has_max_nfr()) {
    ASSIGN_OR_RETURN(evidence.live_dev, MeasureLiveDev(registry_, evaluator_, plan));
  }
  RETURN_IF_ERROR(CheckLimits(gate, plan, evidence, " was not released: "));
  if (!Allows(request, Request::ALLOW_PINS))
    RETURN_IF_ERROR(CheckHeldPins(registry_, predictors_, plan));
  if (to.key().SameWeights(start.live.key())) {
    plan.release.add_warnings(
        absl::StrCat(to.Name(), " answers exactly as ", start.live.release->id(), " did"));
  }
  return Publish(call, std::move(plan), request.validate_only());
}

}  // namespace noflip
