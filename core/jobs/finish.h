#pragma once

#include "core/release/publisher.h"
#include "core/update/proposal.h"

namespace noflip {

// Ends a job whose result is a checkpoint. That is measured on `dev`, and goes live if it is its
// model's first.
absl::Status SucceedWithCheckpoint(JobContext& job, StagedCheckpoint checkpoint, const Rows& dev);

// Ends a job whose update is committed, after releasing it if the options say so.
absl::Status SucceedWithUpdate(JobContext& job, Publisher& publisher, const UpdateOptions& options);

}  // namespace noflip
