#pragma once

#include "core/store/datasets.h"
#include "core/update/splits.h"
#include "core/workflow/job_context.h"

namespace noflip {

// A checkpoint whose files and rows are written, and held, until its job commits it. If its record
// has an id, it is committed already.
struct StagedCheckpoint {
  StoredCheckpoint stored;
  HeldBlobs files;
  WrittenRows train;
  WrittenRows dev;
  HeldBlobs dev_answers;  // For a first release to attach. Only WithDevFigures writes them.

  v1::Checkpoint& record() { return stored.record; }
};

// Writes the files and the rows, and fills in what follows from the checkpoint and the job.
absl::StatusOr<StagedCheckpoint> StageCheckpoint(JobContext& job,
                                                 const LoadedCheckpoint& checkpoint,
                                                 v1::Checkpoint::Origin origin, const Splits& rows);

// The weights that `live` serves under any guard, as a checkpoint. That is one of its ends, or else
// its blend, saved.
absl::StatusOr<StagedCheckpoint> StageBlend(JobContext& job, const Servable& live);

// `staged` with its figures and its answers on `dev`, measured alone.
absl::StatusOr<StagedCheckpoint> WithDevFigures(JobContext& job, StagedCheckpoint staged,
                                                const Rows& dev);

// Adds it to the catalog, and returns it with its id. With `reuse`, a kept checkpoint that has the
// same files takes its place.
StoredCheckpoint AddCheckpoint(Catalog& catalog, const JobContext& job,
                               const StagedCheckpoint& staged, bool reuse);

}  // namespace noflip
