#include "core/base/reasons.h"
#include "core/evaluate/curve.h"
#include "core/release/publish.h"
#include "core/release/release.h"

namespace noflip {

absl::StatusOr<v1::Release> Rollback(Runtime& runtime, const Call& call,
                                     const v1::RollbackRequest& request) {
  const std::string& model = request.model();
  ASSIGN_OR_RETURN(const Start start,
                   StartRelease(runtime, call, model, request.etag(), request.reason()));
  if (start.earlier) return *start.earlier;
  const std::string& id =
      request.release().empty() ? start.live.release->rollback_target() : request.release();
  if (id.empty()) {
    return WithReason(absl::FailedPreconditionError(
                          absl::StrCat("there is nothing further back: ", start.live.release->id(),
                                       " serves what ", model, " served first")),
                      reasons::kNoEarlierRelease, {{"model", model}});
  }
  if (id == start.live.release->id())
    return KeepLive(runtime, call, start, request.validate_only());
  ASSIGN_OR_RETURN(const v1::Release restored, runtime.registry.Read([&](Catalog& catalog) {
    return catalog.GetKept<v1::Release>(model, id);
  }));
  ASSIGN_OR_RETURN(const Target to, runtime.Resolve(model, {.release = id}));

  Plan plan = Draft(v1::Release::KIND_ROLLBACK, start.live, to);
  plan.release.set_reason(request.reason());
  plan.release.set_restores(id);
  plan.release.set_rollback_target(restored.rollback_target());
  TakeStoredAnswers(runtime.registry, KeyOf(restored), plan);
  // Where those are lost, a checkpoint's figures stand until it is measured again.
  if (!to.update && restored.has_dev()) *plan.release.mutable_dev() = restored.dev();
  return Publish(runtime, call, std::move(plan), request.validate_only());
}

}  // namespace noflip
