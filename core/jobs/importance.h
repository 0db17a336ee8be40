#pragma once

#include "core/jobs/job_context.h"
#include "core/jobs/splits.h"
#include "core/weights/importance.h"

namespace noflip {

// Old's Fisher information, and its blob under kImportanceAttachment.
struct WrittenImportance {
  Importance values;
  HeldBlobs blob;
};

absl::Status CheckBlendKind(v1::BlendKind kind);

// Measures it on the texts of `rows`, unless an earlier attempt at the job has.
absl::StatusOr<WrittenImportance> SettleImportance(JobContext& job, const StoredCheckpoint& old,
                                                   const Splits& rows);

}  // namespace noflip
