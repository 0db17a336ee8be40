#include <algorithm>

#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/release/fix_effects.h"
#include "core/release/pins.h"
#include "core/release/publisher.h"

namespace noflip {

absl::StatusOr<v1::Release> Publisher::Fix(const Call& call, const v1::FixRequest& request) {
  ASSIGN_OR_RETURN(const ReleaseStart start,
                   StartRelease(call, request.model(), request.etag(), request.reason()));
  if (start.earlier) return *start.earlier;
  const Servable& live = start.live;
  if (!live.is_adjustable()) {
    return WithReason(absl::FailedPreconditionError(
                          absl::StrCat("a fix is for classifiers and taggers, and ",
                                       request.model(), " is ", live.task().traits().noun)),
                      reasons::kNotFixable, {{"model", request.model()}});
  }
  Warnings warnings;
  ASSIGN_OR_RETURN(Pins pins, PreparePins(registry_, predictors_, live, LabelNames(live),
                                          request.rows(), request.reason(), warnings));
  if (pins.empty()) return Refuse("a fix needs a row");
  Servable to = live;
  for (const v1::Pin& pin : pins) to.AddFix(pin.text(), pin.label(), /*renew=*/!pin.held());

  ASSIGN_OR_RETURN(const PredictorPtr warm, predictors_.Borrow(to.key()));
  ASSIGN_OR_RETURN(Pins missed, CheckPins(predictors_, to.key(), pins, live.model.min_score()));
  std::erase_if(missed, [](const v1::Pin& pin) { return pin.held(); });
  if (!missed.empty()) {
    return Refuse("nothing was fixed: ", request.model(), " cannot tell ", Quoted(missed[0].text()),
                  " from a text that is fixed to another label, or it cannot reach `min_score`");
  }
  ASSIGN_OR_RETURN(const Pins stored, registry_.List<v1::Pin>(request.model()));
  const auto is_stored = [&](const v1::Pin& pin) {
    const auto same = std::ranges::find(stored, pin.text(), &v1::Pin::text);
    return same != stored.end() && same->label() == pin.label();
  };
  if (to.key().content_id() == live.key().content_id() && std::ranges::all_of(pins, is_stored))
    return KeepLive(call, start, request.validate_only());

  ReleasePlan plan = PlanRelease(v1::Release::KIND_FIX, live, to);
  plan.pins = std::move(pins);
  plan.release.set_reason(request.reason());
  plan.release.mutable_warnings()->Assign(warnings.begin(), warnings.end());
  if (live.train_dataset().empty())
    plan.release.add_warnings(
        "the model has no train rows to measure nearness by, so no rewording is fixed");
  if (request.validate_only()) {
    ASSIGN_OR_RETURN(plan.dev,
                     MeasureFix(registry_, predictors_, evaluator_, live, to, plan.release));
  }
  return Publish(call, std::move(plan), request.validate_only());
}

}  // namespace noflip
