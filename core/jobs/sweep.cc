#include <set>

#include "core/evaluate/answers.h"
#include "core/evaluate/test_rows.h"
#include "core/flips/count.h"
#include "core/jobs/workflows.h"

namespace noflip {
namespace {

constexpr int kMaxAlphas = 101;

}  // namespace

absl::Status Admit(v1::RunSweepRequest& request, JobAdmission& admission) {
  if (request.alphas_size() > kMaxAlphas) {
    return absl::InvalidArgumentError("a sweep has at most 101 alphas");
  }
  std::set<double> alphas;
  for (const double given : request.alphas()) {
    ASSIGN_OR_RETURN(const Alpha alpha, Alpha::From(given));
    alphas.insert(alpha.value());
  }
  ASSIGN_OR_RETURN(const Servable target,
                   ResolveUpdate(admission.catalog, request.model(), request.update()));
  if (request.data().empty()) return absl::InvalidArgumentError("a sweep needs rows");
  const v1::Update update = target.update.value_or(v1::Update());
  if (alphas.empty()) {
    for (int step = 0; step <= Alpha::kGridSteps; step += 2)
      alphas.insert(Alpha::OnGrid(step).value());
    alphas.insert(update.proposed_alpha());
  }
  request.set_update(update.id());
  request.mutable_alphas()->Assign(alphas.begin(), alphas.end());
  admission.Need(target);
  return absl::OkStatus();
}

absl::Status Run(const v1::RunSweepRequest& request, JobContext& job) {
  ASSIGN_OR_RETURN(const Servable target, job.Resolve({.update = request.update(), .alpha = 0}));
  Warnings warnings;
  ASSIGN_OR_RETURN(Rows given, job.ReadRows("data"));
  ASSIGN_OR_RETURN(const TestRows test, PrepareTestRows(job.registry(), job.predictors(),
                                                        {&target, 1}, std::move(given), warnings));
  RETURN_IF_ERROR(CheckSomeLeft(test.rows));
  std::vector<WeightsKey> keys;
  for (const double value : request.alphas()) {
    ASSIGN_OR_RETURN(const Alpha alpha, Alpha::From(value));
    keys.push_back(target.KeyAt(alpha));
  }
  ASSIGN_OR_RETURN(const AnswerTable table, AnswerRows(job.predictors(), target.OldKey(), keys,
                                                       test.rows, job.Stage("sweeping")));

  v1::Sweep& sweep = *job.job().mutable_sweep();
  sweep.set_model(job.model());
  sweep.set_update(request.update());
  if (target.update) sweep.set_proposed_alpha(target.update->proposed_alpha());
  sweep.set_min_score(target.model.min_score());
  sweep.set_trained_rows(test.trained);
  for (const v1::Point& point : CountAllFlips(table, sweep.min_score()))
    *sweep.add_points() = point;
  sweep.mutable_warnings()->Assign(warnings.begin(), warnings.end());
  return job.Succeed();
}

}  // namespace noflip
