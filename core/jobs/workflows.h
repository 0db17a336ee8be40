#pragma once

#include "core/release/publisher.h"
#include "core/workflow/job_admission.h"
#include "core/workflow/job_context.h"

// Each kind of job has a file with its Admit and its Run.
//
// Admit runs in the transaction that queues the job. It refuses what it can, settles the request's
// defaults, and says what must be kept for it. Run ends with JobContext::Succeed or an error. A job
// that may release what it has made also takes the publisher.

namespace noflip {

absl::Status Admit(v1::TrainRequest& request, JobAdmission& admission);
absl::Status Admit(v1::ImportCheckpointRequest& request, JobAdmission& admission);
absl::Status Admit(v1::TrainUpdateRequest& request, JobAdmission& admission);
absl::Status Admit(v1::PairRequest& request, JobAdmission& admission);
absl::Status Admit(v1::RunSweepRequest& request, JobAdmission& admission);
absl::Status Admit(v1::EvaluateRequest& request, JobAdmission& admission);
absl::Status Admit(v1::ImportUpdateRequest& request, JobAdmission& admission);
absl::Status Admit(v1::CompareRequest& request, JobAdmission& admission);
absl::Status Admit(v1::MapPlaneRequest& request, JobAdmission& admission);

absl::Status Run(const v1::TrainRequest& request, JobContext& job);
absl::Status Run(const v1::ImportCheckpointRequest& request, JobContext& job);
absl::Status Run(const v1::TrainUpdateRequest& request, JobContext& job, Publisher& publisher);
absl::Status Run(const v1::PairRequest& request, JobContext& job, Publisher& publisher);
absl::Status Run(const v1::RunSweepRequest& request, JobContext& job);
absl::Status Run(const v1::EvaluateRequest& request, JobContext& job);
absl::Status Run(const v1::ImportUpdateRequest& request, JobContext& job, Publisher& publisher);
absl::Status Run(const v1::CompareRequest& request, JobContext& job);
absl::Status Run(const v1::MapPlaneRequest& request, JobContext& job);

}  // namespace noflip
