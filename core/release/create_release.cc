#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/base/printable.h"
#include "core/base/refusal.h"
#include "core/evaluate/curve.h"
#include "core/evaluate/label_names.h"
#include "core/evaluate/lineage.h"
#include "core/flips/barrier.h"
#include "core/flips/count.h"
#include "core/flips/gate.h"
#include "core/release/publish.h"
#include "core/release/release.h"
#include "core/store/datasets.h"

namespace noflip {
namespace {

using Request = v1::CreateReleaseRequest;

bool Allows(const Request& request, Request::Allow check) {
  return std::ranges::find(request.allow(), check) != request.allow().end();
}

// Under a gate, an update that proposes keeping what is live is a no, until an alpha is named.
absl::Status CheckProposal(const Request& request, const v1::Gate& gate, const Target& to) {
  if (!to.update || to.update->released() || request.has_alpha() || to.alpha != Alpha::Old() ||
      to.update->improves() || (!HasLimit(gate) && !to.update->has_gate())) {
    return absl::OkStatus();
  }
  return Refusal(
      kGateRefusal,
      absl::StrCat(to.update->id(), " was not released: its proposal is alpha 1 (",
                   to.update->proposal(), "); to release it anyway, name an alpha with --alpha"));
}

absl::Status CheckFresh(const Start& start, const Target& to) {
  if (!IsStale(to, start.live)) return absl::OkStatus();
  const v1::Update& update = *to.update;
  const v1::Release& live = *start.live.release;
  return Refusal(
      kStaleRefusal,
      absl::StrCat(update.id(), " is stale: it starts from ",
                   update.base_release().empty() ? update.old_checkpoint() : update.base_release(),
                   ", but ", live.id(), " is live (", start.live.Name(), ", by ",
                   Printable(live.caller()), "), and releasing it would undo that. Without ",
                   "retraining, run `noflip pair ", update.model(), " live ",
                   update.new_checkpoint(), " --dev ", update.dev_dataset(),
                   "` and release the result; or pass --allow stale"));
}

absl::Status CheckOutsideBarrier(const Target& to) {
  if (!to.update || !IsInside(to.update->barrier(), to.alpha.value())) return absl::OkStatus();
  return Refusal(kBarrierRefusal,
                 absl::StrCat("nothing was released: ", InsideBarrier(*to.update, to.alpha.value()),
                              "; choose an alpha outside it, or pass --allow barrier"));
}

// The figures are of exactly the alpha that is released, on rows that it was not trained on. A
// checkpoint alone and a stale update are measured against what is live.
absl::Status MeasureDev(Runtime& runtime, Plan& plan) {
  const Target& to = plan.to;
  const bool against_own_old = to.update && !IsStale(to, plan.from);
  if (against_own_old) {
    ASSIGN_OR_RETURN(AnswerTable stored, ReadAnswers(runtime.registry, KeyOf(*to.update)));
    if (stored.alpha(stored.Nearest(to.alpha)) == to.alpha.value()) {
      plan.dev = std::move(stored);
      return absl::OkStatus();
    }
  }
  if (plan.release.dev_dataset().empty()) plan.release.set_dev_dataset(plan.from.dev_dataset());
  ASSIGN_OR_RETURN(Rows dev, ReadDataset(runtime.registry, plan.release.dev_dataset()));
  ASSIGN_OR_RETURN(const Texts trained, ReadTrainedTexts(runtime.registry, to));
  std::erase_if(dev, [&](const v1::Row& row) { return trained.contains(row.text()); });
  if (dev.empty()) return absl::OkStatus();
  const BlendKey key = to.key();
  ASSIGN_OR_RETURN(
      plan.dev,
      AnswerRows(runtime.blends, against_own_old ? BlendKey(to.old_side) : plan.from.key(),
                 {&key, 1}, dev, {.yield = [&] { runtime.batcher.Yield(); }}));
  const LabelNames names(to);
  plan.dev->RenameOld([&](const std::string& answer) { return names.Today(answer); });
  return absl::OkStatus();
}

absl::Status CheckLimits(const v1::Gate& gate, const Plan& plan, std::string_view verdict) {
  if (!HasLimit(gate)) return absl::OkStatus();
  const std::string refused = absl::StrCat(plan.to.Name(), verdict);
  if (!plan.dev) {
    return Refusal(
        kGateRefusal,
        absl::StrCat(refused, "there are no unseen dev rows to apply the gate on; give some ",
                     "with `noflip pair ", plan.release.model(), " live ",
                     plan.release.checkpoint(), " --dev FILE`"));
  }
  const v1::GateResult result = ApplyGate(
      gate, CountFlips(*plan.dev, plan.dev->Nearest(plan.to.alpha), plan.from.model.min_score()));
  if (result.passed()) return absl::OkStatus();
  return Refusal(kGateRefusal,
                 absl::StrCat(refused, "on dev, ", absl::StrJoin(result.reasons(), "; ")));
}

absl::Status CheckHeldPins(Runtime& runtime, const Plan& plan) {
  const v1::Model& model = plan.from.model;
  ASSIGN_OR_RETURN(Pins held, runtime.registry.List<v1::Pin>(model.name()));
  held = PinsFor(plan.to, std::move(held));
  std::erase_if(held, [&](const v1::Pin& pin) { return !pin.held() || pin.stale(); });
  ASSIGN_OR_RETURN(const Pins then,
                   CheckPins(runtime.blends, plan.to.key(), held, model.min_score()));
  const Pins broken = HeldOnlyBy(held, then);
  if (broken.empty()) return absl::OkStatus();
  return Refusal(kPinsRefusal,
                 absl::StrCat(plan.to.Name(), " was not released: it would break ",
                              Counted(broken.size(), "pin"), ": ", NamePins(broken),
                              "; choose another alpha, delete the pin, or pass --allow pins"));
}

}  // namespace

absl::StatusOr<v1::Release> CreateRelease(Runtime& runtime, const Call& call,
                                          const Request& request) {
  RETURN_IF_ERROR(CheckGate(request.gate()));
  ASSIGN_OR_RETURN(const Start start,
                   StartRelease(runtime, call, request.model(), request.etag(), request.reason()));
  if (start.earlier) return *start.earlier;
  ASSIGN_OR_RETURN(const Target to,
                   runtime.Resolve(request.model(), Which::Of(request), Otherwise::kPendingUpdate));
  Plan plan = Draft(v1::Release::KIND_RELEASE, start.live, to);
  if (to.Name() == start.live.Name() && to.alpha == start.live.alpha) {
    TakeStoredFigures(ReadAnswers(runtime.registry, KeyOf(*start.live.release)), plan);
    RETURN_IF_ERROR(CheckLimits(request.gate(), plan, " is live already, but fails the gate: "));
    return KeepLive(runtime, call, start, request.validate_only());
  }

  const v1::Gate gate = WithBudget(request.gate(), start.live.model);
  RETURN_IF_ERROR(CheckProposal(request, gate, to));
  if (!Allows(request, Request::ALLOW_STALE)) RETURN_IF_ERROR(CheckFresh(start, to));
  if (!Allows(request, Request::ALLOW_BARRIER)) RETURN_IF_ERROR(CheckOutsideBarrier(to));
  ASSIGN_OR_RETURN(const BlendPtr warm, runtime.blends.Borrow(to.key()));
  plan.release.set_reason(request.reason());
  RETURN_IF_ERROR(MeasureDev(runtime, plan));
  RETURN_IF_ERROR(CheckLimits(gate, plan, " was not released: "));
  if (!Allows(request, Request::ALLOW_PINS)) RETURN_IF_ERROR(CheckHeldPins(runtime, plan));
  if (to.key().SameWeights(start.live.key())) {
    plan.release.add_warnings(
        absl::StrCat(to.Name(), " answers exactly as ", start.live.release->id(), " did"));
  }
  return Publish(runtime, call, std::move(plan), request.validate_only());
}

}  // namespace noflip
