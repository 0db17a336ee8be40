#pragma once

#include <optional>

#include "core/conflicts/resolution.h"
#include "core/update/runs.h"
#include "core/update/update_rows.h"

// The steps of an update that deal with changes of meaning.
namespace noflip {

// Refuses a strategy that cannot be followed, and an affected label that the live model lacks.
absl::Status AdmitConflicts(v1::TrainUpdateRequest& request, const Servable& live,
                            const Method& method);

// Looks for changes of meaning. If there is none, the result is unset, with a warning if the
// request expects one.
absl::StatusOr<std::optional<Resolution>> FindConflicts(const v1::TrainUpdateRequest& request,
                                                        JobContext& job, const CheckpointPtr& old,
                                                        const UpdateRows& rows, Warnings& warnings);

// `spec`, which starts from old, with the head that the resolution plans. In a pooled head, an
// added label that takes over from none is fitted as in any other update.
absl::StatusOr<TrainingSpec> WithPlannedHead(JobContext& job, TrainingSpec spec,
                                             const Resolution& resolution, const Rows& dev);

// Concludes the resolution with the trained candidate, and warns of pins that it may be meant for.
absl::StatusOr<Resolution> ConcludeConflicts(JobContext& job, const Resolution& resolution,
                                             const CheckpointPtr& candidate, const Rows& pins,
                                             Warnings& warnings);

// `splits` with the resolution's labels in place of the stale ones. Pinned texts keep theirs.
Splits RelabelStaleRows(Splits splits, const Resolution& resolution, const UpdateRows& rows);

}  // namespace noflip
