#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "core/jobs/job_context.h"
#include "core/jobs/leases.h"
#include "noflip/v1/job_service.pb.h"

namespace noflip {

// Runs the registry's unfinished jobs, oldest first, in two lanes: one for those that train, and
// one for the rest, so that a gate never waits for a training. On a cluster every runner does
// so, and leases keep them apart. Thread-safe.
class JobRunner {
 public:
  JobRunner(Runtime& runtime, JobOptions options);
  ~JobRunner();

  // Asks the running jobs to save and stop, and ends every Watch. They go on after a restart.
  void Stop();
  // After Stop. Waits for the running jobs until `deadline`, and for a save that has begun by then.
  // If some are still in a step that does not look up, it queues them again and returns false: the
  // process must then end without destroying the runner.
  bool AwaitStop(std::chrono::steady_clock::time_point deadline);

  absl::StatusOr<v1::Job> Submit(const Call& call, JobSpec spec);
  absl::StatusOr<v1::Job> Get(const std::string& id);
  absl::StatusOr<v1::ListJobsResponse> List(const v1::ListJobsRequest& request);
  absl::StatusOr<v1::Job> Cancel(const std::string& id);
  // Calls `send` with the job now and after each change, until it is done or `gone` says true.
  absl::Status Watch(const std::string& id, const std::function<void(const v1::Job&)>& send,
                     const std::function<bool()>& gone);

 private:
  struct Claim {
    v1::Job job;
    JobSpec spec;
    Attachments attachments;
  };

  void Serve(bool training);
  // Begins an attempt at the oldest job that nobody runs.
  absl::StatusOr<std::optional<Claim>> ClaimNext(bool training, LeaseWatch& leases);
  void Attempt(Claim claim);
  absl::Status RunWorkflow(Claim claim);
  // An `interrupted` job waits for its next attempt.
  absl::Status Conclude(v1::Job job, const absl::Status& outcome, bool interrupted);
  void RenewLeases();
  // How soon to look again for what other processes do, or else `alone`.
  std::chrono::milliseconds Patience(std::chrono::milliseconds alone) const;
  void Change(const std::function<void()>& edit);
  // False once the runner is stopping.
  bool AwaitChange(uint64_t& seen, std::chrono::milliseconds patience);

  Runtime& runtime_;
  const JobOptions options_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t changes_ = 1;  // So that a first AwaitChange, which has seen 0, returns at once.
  bool stopping_ = false;
  bool saving_ = false;
  // What callers see of a running job. It stays here until all its effects are visible.
  std::map<std::string, v1::Job> running_;
  std::set<std::string> lost_;  // Those of them that were cancelled or taken over elsewhere.
  std::jthread renewer_;
  std::jthread training_lane_;
  std::jthread other_lane_;
};

}  // namespace noflip
