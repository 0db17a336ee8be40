#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/base/reasons.h"
#include "core/evaluate/curve.h"
#include "core/evaluate/pin_checks.h"
#include "core/release/publisher.h"

namespace noflip {
namespace {

// The alphas at which a pin is held, in order.
using HeldAt = std::vector<Alpha>;

absl::Status NoAlphaHoldsAll(const std::string& model, const Pins& pins,
                             const std::vector<HeldAt>& held_at) {
  Pins never;
  std::vector<std::string> conflicts;
  for (size_t i = 0; i < pins.size(); ++i) {
    if (held_at[i].empty()) {
      never.push_back(pins[i]);
    } else if (held_at[i].size() <= Alpha::kGridSteps) {
      conflicts.push_back(absl::StrCat(NamePins({&pins[i], 1}), " holds only within ",
                                       held_at[i].front().value(), " to ",
                                       held_at[i].back().value()));
    }
  }
  // Leaving aside the pins that no alpha holds, the others conflict only if no alpha holds them
  // all.
  const bool others_agree = std::ranges::any_of(GridAround(Alpha::New()), [&](Alpha alpha) {
    return std::ranges::all_of(held_at, [&](const HeldAt& alphas) {
      return alphas.empty() || std::ranges::binary_search(alphas, alpha);
    });
  });
  if (others_agree) conflicts.clear();
  if (conflicts.size() > 10) {
    conflicts[10] = absl::StrCat("and ", conflicts.size() - 10, " more");
    conflicts.resize(11);
  }
  if (!never.empty()) conflicts.push_back(absl::StrCat("no alpha holds ", NamePins(never)));
  return Refusal(reasons::kPinsConflict,
                 absl::StrCat("no alpha holds every pin, so nothing changed: ",
                              absl::StrJoin(conflicts, "; ")),
                 {{"model", std::string(model)}});
}

absl::StatusOr<Alpha> NearestHoldingPins(Registry& registry, PredictorCache& predictors,
                                         const Servable& live) {
  const v1::Model& model = live.model;
  ASSIGN_OR_RETURN(Pins pins, registry.List<v1::Pin>(model.name()));
  if (pins.empty()) {
    return WithReason(absl::FailedPreconditionError(model.name() + " has no pins"),
                      reasons::kNoPins, {{"model", model.name()}});
  }
  std::erase_if(pins, [](const v1::Pin& pin) { return pin.override() || pin.stale(); });
  std::ranges::reverse(pins);
  ASSIGN_OR_RETURN(const Pins now, CheckPins(predictors, live.key(), pins, model.min_score()));
  if (std::ranges::all_of(now, &v1::Pin::held)) return live.alpha;

  std::vector<HeldAt> held_at(pins.size());
  for (const Alpha alpha : GridAround(live.alpha, live.update->barrier())) {
    ASSIGN_OR_RETURN(const Pins checked,
                     CheckPins(predictors, live.KeyAt(alpha), pins, model.min_score()));
    if (std::ranges::all_of(checked, &v1::Pin::held)) return alpha;
    for (size_t i = 0; i < pins.size(); ++i) {
      if (checked[i].held()) held_at[i].insert(std::ranges::upper_bound(held_at[i], alpha), alpha);
    }
  }
  return NoAlphaHoldsAll(model.name(), pins, held_at);
}

}  // namespace

absl::StatusOr<v1::Release> Publisher::Retune(const Call& call, const v1::RetuneRequest& request) {
  if (request.has_alpha() == request.fix_pins()) {
    return absl::InvalidArgumentError("a retune needs either an alpha or fix_pins, and not both");
  }
  ASSIGN_OR_RETURN(const Alpha given, Alpha::From(request.alpha()));
  ASSIGN_OR_RETURN(const ReleaseStart start,
                   StartRelease(call, request.model(), request.etag(), request.reason()));
  if (start.earlier) return *start.earlier;
  Servable to = start.live;
  if (!to.update) {
    return WithReason(
        absl::FailedPreconditionError(absl::StrCat(request.model(), " serves one checkpoint, ",
                                                   to.Name(), ", so it has no alpha to move")),
        reasons::kNoLiveUpdate);
  }
  const Key update = KeyOf(*to.update);
  ASSIGN_OR_RETURN(to.alpha, request.fix_pins()
                                 ? NearestHoldingPins(registry_, predictors_, start.live)
                                 : given);
  if (to.alpha == start.live.alpha) return KeepLive(call, start, request.validate_only());

  ReleasePlan plan = PlanRelease(v1::Release::KIND_RETUNE, start.live, to);
  plan.release.set_reason(request.reason().empty() && request.fix_pins() ? "to hold every pin"
                                                                         : request.reason());
  TakeStoredAnswers(registry_, update, plan);
  return Publish(call, std::move(plan), request.validate_only());
}

}  // namespace noflip
