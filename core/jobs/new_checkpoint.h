#pragma once

#include <string_view>

#include "core/jobs/job_context.h"
#include "core/jobs/splits.h"
#include "core/store/datasets.h"

namespace noflip {

// A checkpoint whose files and rows are written, and held, until its job commits it. With an id in
// its record, it is one that is committed already.
struct NewCheckpoint {
  StoredCheckpoint stored;
  HeldBlobs files;
  WrittenRows train;
  WrittenRows dev;

  v1::Checkpoint& record() { return stored.record; }
};

// Fills in what follows from the network and the job.
absl::StatusOr<NewCheckpoint> WriteCheckpoint(JobContext& job, const Network& network,
                                              v1::Checkpoint::Origin origin, const Splits& rows);

// The weights that `live` serves, as a checkpoint: one of its ends, or else its blend, saved.
absl::StatusOr<NewCheckpoint> SaveLiveBlend(JobContext& job, const Target& live);

// Gives it its id. With `reuse`, a kept checkpoint that has the same files takes its place.
void AddCheckpoint(Catalog& catalog, const JobContext& job, NewCheckpoint& checkpoint, bool reuse);

// Measures it alone on its dev rows, and writes the answers for a release to attach.
absl::StatusOr<HeldBlobs> MeasureAlone(JobContext& job, NewCheckpoint& checkpoint, const Rows& dev);

// Ends a job whose result is `checkpoint`, which goes live if it is its model's first.
absl::Status SucceedWithCheckpoint(JobContext& job, NewCheckpoint checkpoint, const Rows& dev);

}  // namespace noflip
