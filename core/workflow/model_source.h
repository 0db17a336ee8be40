#pragma once

#include <string>

#include "core/workflow/job_admission.h"
#include "core/workflow/job_context.h"

// The Hugging Face model that a job starts from: on the hub, or uploaded.
namespace noflip {

absl::Status AdmitSource(const v1::ModelSource& source, JobAdmission& admission);

struct SourceFiles {
  Files files;
  std::string name;  // "owner/name@commit", or what the caller calls the upload.
};

// Every attempt at a job gets the same commit.
absl::StatusOr<SourceFiles> FetchSource(const v1::ModelSource& source, JobContext& job);

}  // namespace noflip
