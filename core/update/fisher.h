#pragma once

#include "core/update/splits.h"
#include "core/workflow/job_context.h"

namespace noflip {

// Old's Fisher information, and its blob under kImportanceAttachment.
struct StagedFisher {
  FisherInformation values;
  HeldBlobs blob;
};

// Measures it on the texts of `rows`, unless an earlier attempt at the job has.
absl::StatusOr<StagedFisher> StageFisher(JobContext& job, const StoredCheckpoint& old,
                                         const Splits& rows);

}  // namespace noflip
