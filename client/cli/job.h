#pragma once

#include <utility>

#include "client/cli/invocation.h"
#include "noflip/v1/job.pb.h"

namespace noflip::client {

Parameter DetachFlag();

// Shows a job's progress until it is done, and reconnects if the server restarts. Returns an error
// if the job failed or was cancelled.
absl::StatusOr<v1::Job> AwaitJob(Invocation& run, v1::Job job);

// Awaits a job, and shows its result. A result whose gate said no is shown, and returned as a
// Refusal. With --detach, shows just the id.
absl::Status FollowJob(Invocation& run, v1::Job job);

template <typename Request>
absl::Status RunJob(Invocation& run, const Rpc<Request, v1::Job>& rpc, Request request) {
  ASSIGN_OR_RETURN(v1::Job job, run.Call(rpc, std::move(request)));
  return FollowJob(run, std::move(job));
}

// Why a job failed, with the CLI's advice. Empty if it did not.
std::string DescribeJobError(const v1::Job& job);

// The stage, percentage and time left of a running job, or the state of any other.
std::string DescribeState(const v1::Job& job);

}  // namespace noflip::client
