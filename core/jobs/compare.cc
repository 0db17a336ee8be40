#include <algorithm>

#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/evaluate/test_rows.h"
#include "core/flips/gate.h"
#include "core/jobs/workflows.h"
#include "core/research/comparison.h"
#include "core/research/ensembles.h"
#include "core/store/datasets.h"

namespace noflip {
namespace {

constexpr int kMaxUpdates = 16;
constexpr size_t kMaxProbabilities = 50'000'000;  // Rows times labels, for the ensembles.
bool SameOld(const Servable& a, const Servable& b) { return a.OldKey().SameWeights(b.OldKey()); }

// The newest kept update, and then those that share its old side, newest first.
absl::Status ChooseUpdates(Catalog& catalog, v1::CompareRequest& request) {
  RETURN_IF_ERROR(catalog.GetModel(request.model()).status());
  std::optional<Servable> newest;
  for (const v1::Update& update : catalog.List<v1::Update>(request.model())) {
    if (update.pruned() || request.updates_size() == kMaxUpdates) continue;
    ASSIGN_OR_RETURN(const Servable target, ResolveUpdate(catalog, request.model(), update.id()));
    if (!newest) newest = target;
    if (SameOld(*newest, target)) request.add_updates(update.id());
  }
  if (newest) return absl::OkStatus();
  return WithReason(absl::FailedPreconditionError(request.model() + " has no update to compare"),
                    reasons::kNoUpdates, {{"model", request.model()}});
}

absl::Status CheckSameOld(const Servable& first, const Servable& other) {
  if (SameOld(first, other)) return absl::OkStatus();
  const v1::Update& a = *first.update;
  const v1::Update& b = *other.update;
  if (!first.earlier.empty()) {
    return Refuse(a.id(), " and ", b.id(),
                  " start from different releases, so their flips cannot be compared; pair live "
                  "with each of ",
                  a.new_checkpoint(), " and ", b.new_checkpoint(), ", and compare the results");
  }
  return WithReason(Refuse(a.id(), " starts from ", a.old_checkpoint(), " and ", b.id(), " from ",
                           b.old_checkpoint(), ", so their flips cannot be compared"),
                    reasons::kOldSidesDiffer,
                    {{"model", a.model()},
                     {"old_checkpoint", a.old_checkpoint()},
                     {"new_checkpoint", b.new_checkpoint()},
                     {"update", b.id()}});
}

absl::StatusOr<Rows> ReadComparedRows(JobContext& job, std::span<const Servable> updates,
                                      v1::Comparison& out, Warnings& warnings) {
  ASSIGN_OR_RETURN(Rows rows, job.ReadRows("data"));
  if (rows.empty()) {
    out.set_dev_dataset(updates[0].update->dev_dataset());
    ASSIGN_OR_RETURN(rows, ReadDataset(job.registry(), out.dev_dataset()));
  }
  ASSIGN_OR_RETURN(TestRows test, PrepareTestRows(job.registry(), job.predictors(), updates,
                                                  std::move(rows), warnings));
  RETURN_IF_ERROR(CheckSomeLeft(test.rows));
  return std::move(test.rows);
}

}  // namespace

absl::Status Admit(v1::CompareRequest& request, JobAdmission& admission) {
  RETURN_IF_ERROR(CheckFraction("accuracy", request.accuracy()));
  if (request.updates_size() > kMaxUpdates) {
    return absl::InvalidArgumentError("a comparison has at most 16 updates");
  }
  if (request.updates().empty()) RETURN_IF_ERROR(ChooseUpdates(admission.catalog, request));
  std::optional<Servable> first;
  for (const std::string& id : request.updates()) {
    if (id.empty() || std::ranges::count(request.updates(), id) > 1) {
      return absl::InvalidArgumentError(
          absl::StrCat("update ", Quoted(id), " is empty or repeated; name each update once"));
    }
    ASSIGN_OR_RETURN(const Servable target, ResolveUpdate(admission.catalog, request.model(), id));
    if (!first) first = target;
    RETURN_IF_ERROR(CheckSameOld(*first, target));
    admission.Need(target);
  }
  return absl::OkStatus();
}

absl::Status Run(const v1::CompareRequest& request, JobContext& job) {
  std::vector<Servable> updates;
  for (const std::string& id : request.updates()) {
    ASSIGN_OR_RETURN(updates.emplace_back(), job.Resolve({.update = id, .alpha = 0}));
  }
  v1::Comparison out;
  out.set_model(job.model());
  out.set_old_checkpoint(updates[0].old_side.record.id());
  out.set_min_score(updates[0].model.min_score());
  Warnings warnings;
  ASSIGN_OR_RETURN(const Rows rows, ReadComparedRows(job, updates, out, warnings));
  RETURN_IF_ERROR(
      AddEntries(job.registry(), job.predictors(), updates, rows, job.Stage("sweeping"), out));
  if (!updates[0].task().traits().label_probabilities) {
    warnings.emplace_back("the ensembles are left out; they mix a classifier's probabilities");
  } else if (const size_t labels = AllLabels(updates).size();
             rows.size() * labels > kMaxProbabilities) {
    warnings.push_back(absl::StrCat("the ensembles are left out; with ", labels,
                                    " labels they take at most ", kMaxProbabilities / labels,
                                    " rows"));
  } else {
    ASSIGN_OR_RETURN(const auto ensembles,
                     MeasureEnsembles(job.predictors(), updates, rows, job.Stage("ensembling")));
    out.mutable_ensembles()->Assign(ensembles.begin(), ensembles.end());
  }
  MatchAll(request, *updates[0].update, out, warnings);
  out.mutable_warnings()->Assign(warnings.begin(), warnings.end());
  *job.job().mutable_comparison() = std::move(out);
  return job.Succeed();
}

}  // namespace noflip
