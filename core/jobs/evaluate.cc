#include "core/flips/count.h"
#include "core/flips/gate.h"
#include "core/jobs/job_rows.h"
#include "core/jobs/workflows.h"

namespace noflip {
namespace {

absl::StatusOr<std::optional<Target>> FindBaseline(Catalog& catalog,
                                                   const v1::EvaluateRequest& request,
                                                   const Target& target) {
  if (request.baseline().empty()) return FindOld(catalog, target);
  return Resolve(catalog, request.model(), {.release = request.baseline()});
}

}  // namespace

absl::Status Admit(v1::EvaluateRequest& request, Admission& admission) {
  RETURN_IF_ERROR(CheckGate(request.gate()));
  ASSIGN_OR_RETURN(const Target target, Resolve(admission.catalog, request.model(),
                                                Which::Of(request), Otherwise::kPendingUpdate));
  ASSIGN_OR_RETURN(const std::optional<Target> old,
                   FindBaseline(admission.catalog, request, target));
  if (request.data().empty()) return absl::InvalidArgumentError("an evaluation needs rows");
  if (target.release) {
    request.set_release(target.release->id());
  } else if (target.update) {
    request.set_update(target.update->id());
  }
  request.set_alpha(target.alpha.value());
  admission.Need(target);
  if (old && old->release) {
    request.set_baseline(old->release->id());
    admission.Need(*old);
  }
  return absl::OkStatus();
}

absl::Status Run(const v1::EvaluateRequest& request, JobContext& job) {
  ASSIGN_OR_RETURN(const Target target, job.runtime().Resolve(job.model(), Which::Of(request)));
  ASSIGN_OR_RETURN(const std::optional<Target> baseline, job.registry().Read([&](Catalog& catalog) {
    return FindBaseline(catalog, request, target);
  }));
  std::vector<std::string> warnings;
  if (!baseline) warnings.emplace_back("no kept release comes before it, so nothing can flip");
  ASSIGN_OR_RETURN(const Target live, job.runtime().Resolve(job.model(), {}));
  if (request.baseline().empty() && !target.release && IsStale(target, live)) {
    warnings.push_back(
        absl::StrCat("its old side is not what is live; to count the flips that users would see, "
                     "pass --baseline ",
                     live.model.release()));
  }
  const Target& old = baseline ? *baseline : target;
  ASSIGN_OR_RETURN(const Rows rows, ReadTestRows(job, target, old, warnings));
  const BlendKey key = target.key();
  ASSIGN_OR_RETURN(AnswerTable table, AnswerRows(job.runtime().blends, old.key(), {&key, 1}, rows,
                                                 job.Stage("evaluating")));
  const LabelNames names(target);
  table.RenameOld([&](const std::string& answer) { return names.Today(answer); });

  const double min_score = target.model.min_score();
  v1::Evaluation& evaluation = *job.job().mutable_evaluation();
  evaluation = DetailFlips(table, 0, min_score, rows);
  evaluation.set_model(job.model());
  if (target.update) evaluation.set_update(target.update->id());
  evaluation.set_checkpoint(target.new_side.record.id());
  evaluation.set_release(request.release());
  evaluation.set_baseline(old.release ? old.release->id() : old.new_side.record.id());
  evaluation.set_min_score(min_score);
  if (const v1::Gate gate = WithBudget(request.gate(), target.model); HasLimit(gate)) {
    *evaluation.mutable_gate() = ApplyGate(gate, CountFlips(table, 0, min_score));
  }
  evaluation.mutable_warnings()->Assign(warnings.begin(), warnings.end());
  return job.Succeed();
}

}  // namespace noflip
