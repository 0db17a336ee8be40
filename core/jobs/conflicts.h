#pragma once

#include <optional>

#include "core/conflicts/resolution.h"
#include "core/jobs/new_update.h"
#include "core/jobs/runs.h"
#include "core/jobs/update_rows.h"

// Between an update's job and its Resolution.
namespace noflip {

// Refuses a strategy that cannot be followed, and an affected label that the live model lacks.
absl::Status AdmitConflicts(v1::TrainUpdateRequest& request, const Target& live,
                            const Method& method);

// Unset if there is no change of meaning; with a warning, if the request expects one.
absl::StatusOr<std::optional<Resolution>> FindConflicts(const v1::TrainUpdateRequest& request,
                                                        JobContext& job, const NetworkPtr& old,
                                                        const UpdateRows& rows,
                                                        std::vector<std::string>& warnings);

// Gives a course that starts from old the head that the resolution plans.
void PlanHead(const Resolution& resolution, Course& course);

// Concludes the resolution with the trained candidate, and notes the outcome in `update`.
absl::Status RecordConflicts(JobContext& job, const NetworkPtr& candidate, const Rows& pins,
                             Resolution& resolution, NewUpdate& update);

}  // namespace noflip
