#include <algorithm>

#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/evaluate/curve.h"
#include "core/evaluate/ensembles.h"
#include "core/evaluate/label_names.h"
#include "core/evaluate/lineage.h"
#include "core/flips/count.h"
#include "core/flips/gate.h"
#include "core/flips/proposal.h"
#include "core/jobs/job_rows.h"
#include "core/jobs/splits.h"
#include "core/jobs/workflows.h"
#include "core/store/datasets.h"

namespace noflip {
namespace {

constexpr int kMostUpdates = 16;
constexpr size_t kMostProbabilities = 50'000'000;  // Rows times labels, for the ensembles.
constexpr double kRounding = 1e-12;

bool SameOld(const Target& a, const Target& b) {
  return BlendKey(a.old_side).SameWeights(BlendKey(b.old_side));
}

// The newest kept update, and then those that share its old side, newest first.
absl::Status ChooseUpdates(Catalog& catalog, v1::CompareRequest& request) {
  RETURN_IF_ERROR(catalog.GetModel(request.model()).status());
  std::optional<Target> newest;
  for (const v1::Update& update : catalog.List<v1::Update>(request.model())) {
    if (update.pruned() || request.updates_size() == kMostUpdates) continue;
    ASSIGN_OR_RETURN(const Target target, ResolveUpdate(catalog, request.model(), update.id()));
    if (!newest) newest = target;
    if (SameOld(*newest, target)) request.add_updates(update.id());
  }
  if (newest) return absl::OkStatus();
  return WithReason(absl::FailedPreconditionError(request.model() + " has no update to compare"),
                    reasons::kNoUpdates, {{"model", request.model()}});
}

absl::Status CheckSameOld(const Target& first, const Target& other) {
  if (SameOld(first, other)) return absl::OkStatus();
  const v1::Update& a = *first.update;
  const v1::Update& b = *other.update;
  return WithReason(Refuse(a.id(), " starts from ", a.old_checkpoint(), " and ", b.id(), " from ",
                           b.old_checkpoint(), ", so their flips cannot be compared"),
                    reasons::kOldSidesDiffer,
                    {{"model", a.model()},
                     {"old_checkpoint", a.old_checkpoint()},
                     {"new_checkpoint", b.new_checkpoint()},
                     {"update", b.id()}});
}

absl::StatusOr<Rows> ReadComparedRows(JobContext& job, std::span<const Target> updates,
                                      v1::Comparison& out, std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(Rows rows, job.ReadRows("data"));
  if (rows.empty()) {
    out.set_dev_dataset(updates[0].update->dev_dataset());
    ASSIGN_OR_RETURN(rows, ReadDataset(job.registry(), out.dev_dataset()));
  }
  ASSIGN_OR_RETURN(TestRows test, PrepareTestRows(job, updates, std::move(rows), warnings));
  RETURN_IF_ERROR(test.CheckSomeLeft());
  return std::move(test.rows);
}

v1::Comparison::Entry EntryOf(const Target& target, const AnswerTable& table) {
  const v1::Checkpoint& fresh = target.new_side.record;
  v1::Comparison::Entry entry;
  entry.set_update(target.update->id());
  entry.set_blend(target.importance.empty() ? v1::BLEND_KIND_PLAIN : v1::BLEND_KIND_FISHER);
  if (fresh.has_recipe()) *entry.mutable_recipe() = fresh.recipe();
  entry.set_unlabelled_rows(fresh.unlabelled_rows());
  entry.set_training_seconds(fresh.training_seconds());
  entry.set_proposed_alpha(target.update->proposed_alpha());
  const std::vector<v1::Point> points = CountAllFlips(table, target.model.min_score());
  entry.mutable_points()->Assign(points.begin(), points.end());
  return entry;
}

absl::Status AddEntries(JobContext& job, std::span<const Target> updates, const Rows& rows,
                        v1::Comparison& out) {
  const auto stored = [&](const Target& target) {
    return !out.dev_dataset().empty() && target.update->dev_dataset() == out.dev_dataset() &&
           target.update->points(0).rows() == std::ssize(rows);
  };
  const int64_t sweeps = std::ssize(updates) - std::ranges::count_if(updates, stored);
  const Pace pace = job.Stage("sweeping");
  for (int64_t sweep = 0; const Target& target : updates) {
    ASSIGN_OR_RETURN(
        const AnswerTable table,
        stored(target) ? ReadAnswers(job.registry(), KeyOf(*target.update))
                       : SweepGrid(job.runtime().blends, target, rows, pace.Step(sweep++, sweeps)));
    *out.add_entries() = EntryOf(target, table);
  }
  return absl::OkStatus();
}

// Takes an Entry or an Ensemble.
template <typename Line>
void Match(double accuracy, Line& line) {
  for (const v1::Point& point : line.points()) {
    if (point.accuracy() >= accuracy - kRounding) *line.mutable_matched() = point;
  }
}

void MatchAll(const v1::CompareRequest& request, const v1::Update& first, v1::Comparison& out,
              std::vector<std::string>& warnings) {
  const v1::Point& all_new = out.entries(0).points(0);
  const double old = all_new.old_accuracy();
  const double share = TargetShare(!first.added_labels().empty());
  out.set_target_accuracy(request.has_accuracy() ? request.accuracy()
                                                 : old + share * (all_new.accuracy() - old));
  for (auto& entry : *out.mutable_entries()) Match(out.target_accuracy(), entry);
  for (auto& ensemble : *out.mutable_ensembles()) Match(out.target_accuracy(), ensemble);
  if (out.target_accuracy() > old + kRounding) return;
  warnings.push_back(
      absl::StrCat(request.has_accuracy() ? "" : first.id() + " gains nothing on these rows, so ",
                   "old itself reaches the target, with no flips; ask for a higher accuracy"));
}

}  // namespace

absl::Status Admit(v1::CompareRequest& request, Admission& admission) {
  RETURN_IF_ERROR(CheckFraction("accuracy", request.accuracy()));
  if (request.updates_size() > kMostUpdates) {
    return absl::InvalidArgumentError("a comparison has at most 16 updates");
  }
  if (request.updates().empty()) RETURN_IF_ERROR(ChooseUpdates(admission.catalog, request));
  std::optional<Target> first;
  for (const std::string& id : request.updates()) {
    if (id.empty() || std::ranges::count(request.updates(), id) > 1) {
      return absl::InvalidArgumentError(
          absl::StrCat("update ", Quoted(id), " is empty or repeated; name each update once"));
    }
    ASSIGN_OR_RETURN(const Target target, ResolveUpdate(admission.catalog, request.model(), id));
    if (!first) first = target;
    RETURN_IF_ERROR(CheckSameOld(*first, target));
    admission.Need(target);
  }
  return absl::OkStatus();
}

absl::Status Run(const v1::CompareRequest& request, JobContext& job) {
  std::vector<Target> updates;
  for (const std::string& id : request.updates()) {
    ASSIGN_OR_RETURN(updates.emplace_back(),
                     job.runtime().Resolve(job.model(), {.update = id, .alpha = 0}));
  }
  v1::Comparison out;
  out.set_model(job.model());
  out.set_old_checkpoint(updates[0].old_side.record.id());
  out.set_min_score(updates[0].model.min_score());
  std::vector<std::string> warnings;
  ASSIGN_OR_RETURN(const Rows rows, ReadComparedRows(job, updates, out, warnings));
  RETURN_IF_ERROR(AddEntries(job, updates, rows, out));
  if (updates[0].parses()) {
    warnings.emplace_back("the ensembles are left out; they mix a classifier's probabilities");
  } else if (const size_t labels = AllLabels(updates).size();
             rows.size() * labels > kMostProbabilities) {
    warnings.push_back(absl::StrCat("the ensembles are left out; with ", labels,
                                    " labels they take at most ", kMostProbabilities / labels,
                                    " rows"));
  } else {
    ASSIGN_OR_RETURN(const auto ensembles, MeasureEnsembles(job.runtime().blends, updates, rows,
                                                            job.Stage("ensembling")));
    out.mutable_ensembles()->Assign(ensembles.begin(), ensembles.end());
  }
  MatchAll(request, *updates[0].update, out, warnings);
  out.mutable_warnings()->Assign(warnings.begin(), warnings.end());
  *job.job().mutable_comparison() = std::move(out);
  return job.Succeed();
}

}  // namespace noflip
