#pragma once

#include <vector>

#include "core/jobs/job_context.h"

// Each kind of job has a file with its Admit and its Run.
//
// Admit runs in the transaction that queues the job. It refuses what it can, settles the request's
// defaults, and says what must be kept for it. Run ends with JobContext::Succeed or an error.
namespace noflip {

struct Admission {
  Catalog& catalog;
  std::vector<Key> needs;
  Attachments files;

  void Need(const Target& target) {
    for (const Key& key : target.Needs()) needs.push_back(key);
  }
};

absl::Status Admit(v1::TrainRequest& request, Admission& admission);
absl::Status Admit(v1::ImportCheckpointRequest& request, Admission& admission);
absl::Status Admit(v1::TrainUpdateRequest& request, Admission& admission);
absl::Status Admit(v1::PairRequest& request, Admission& admission);
absl::Status Admit(v1::RunSweepRequest& request, Admission& admission);
absl::Status Admit(v1::EvaluateRequest& request, Admission& admission);
absl::Status Admit(v1::ImportUpdateRequest& request, Admission& admission);
absl::Status Admit(v1::CompareRequest& request, Admission& admission);
absl::Status Admit(v1::MapPlaneRequest& request, Admission& admission);

absl::Status Run(const v1::TrainRequest& request, JobContext& job);
absl::Status Run(const v1::ImportCheckpointRequest& request, JobContext& job);
absl::Status Run(const v1::TrainUpdateRequest& request, JobContext& job);
absl::Status Run(const v1::PairRequest& request, JobContext& job);
absl::Status Run(const v1::RunSweepRequest& request, JobContext& job);
absl::Status Run(const v1::EvaluateRequest& request, JobContext& job);
absl::Status Run(const v1::ImportUpdateRequest& request, JobContext& job);
absl::Status Run(const v1::CompareRequest& request, JobContext& job);
absl::Status Run(const v1::MapPlaneRequest& request, JobContext& job);

}  // namespace noflip
