#include "core/research/plane.h"

#include <algorithm>

#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/reasons.h"
#include "core/base/wording.h"
#include "core/evaluate/label_names.h"
#include "core/evaluate/lineage.h"
#include "core/evaluate/test_rows.h"
#include "core/jobs/workflows.h"
#include "core/store/datasets.h"

namespace noflip {
namespace {

constexpr int kDefaultResolution = 9;

void WarnOfUnsharedLabels(std::span<const Servable> checkpoints, const Rows& rows,
                          Warnings& warnings) {
  std::vector<std::string> unshared = LabelsOf(rows);
  std::erase_if(unshared, [&](const std::string& label) {
    return std::ranges::all_of(checkpoints, [&](const Servable& checkpoint) {
      return std::ranges::count(checkpoint.new_side.record.labels(), label) > 0;
    });
  });
  if (unshared.empty()) return;
  warnings.push_back(
      absl::StrCat("not all three checkpoints know ", ListedQuoted(unshared),
                   ": such rows count for accuracy and flips, but not for the loss"));
}

}  // namespace

absl::Status Admit(v1::MapPlaneRequest& request, JobAdmission& admission) {
  if (request.checkpoints_size() != 3) {
    return absl::InvalidArgumentError(
        absl::StrCat("a plane goes through three checkpoints, not ", request.checkpoints_size()));
  }
  if (request.resolution() == 0) request.set_resolution(kDefaultResolution);
  if (request.resolution() < 3 || request.resolution() > 25) {
    return absl::InvalidArgumentError(
        absl::StrCat("resolution must be from 3 to 25, not ", request.resolution()));
  }
  for (const std::string& id : request.checkpoints()) {
    if (std::ranges::count(request.checkpoints(), id) > 1) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(id), " is named twice; a plane needs three different checkpoints"));
    }
    ASSIGN_OR_RETURN(const StoredCheckpoint corner,
                     GetStored(admission.catalog, request.model(), id));
    admission.needs.push_back(KeyOf(corner.record));
    if (id == request.checkpoints(1) && request.data().empty() &&
        corner.record.dev_dataset().empty()) {
      return WithReason(
          absl::FailedPreconditionError(id + " has no dev rows to measure the plane on"),
          reasons::kNoPlaneRows);
    }
  }
  return absl::OkStatus();
}

absl::Status Run(const v1::MapPlaneRequest& request, JobContext& job) {
  std::vector<Servable> checkpoints;
  for (const std::string& id : request.checkpoints()) {
    ASSIGN_OR_RETURN(checkpoints.emplace_back(), job.Resolve({.checkpoint = id}));
  }
  v1::Plane plane;
  plane.set_model(job.model());
  plane.set_resolution(request.resolution());
  plane.set_min_score(checkpoints[0].model.min_score());

  Warnings warnings;
  ASSIGN_OR_RETURN(Rows rows, job.ReadRows("data"));
  if (rows.empty()) {
    plane.set_dev_dataset(checkpoints[1].dev_dataset());
    ASSIGN_OR_RETURN(rows, ReadDataset(job.registry(), plane.dev_dataset()));
  }
  LabelNames(AllLabels(checkpoints)).Respell(rows, warnings);
  WarnOfUnsharedLabels(checkpoints, rows, warnings);
  RETURN_IF_ERROR(LeaveOutTrained(job.registry(), job.predictors(), checkpoints, rows, warnings));
  RETURN_IF_ERROR(CheckSomeLeft(rows));
  RETURN_IF_ERROR(MeasurePlane(job.predictors(), checkpoints, rows, job.Stage("mapping"), plane));
  plane.mutable_warnings()->Assign(warnings.begin(), warnings.end());
  *job.job().mutable_plane() = std::move(plane);
  return job.Succeed();
}

}  // namespace noflip
