#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "core/jobs/leases.h"
#include "core/jobs/scheduling.h"
#include "core/predict/batcher.h"
#include "core/release/publisher.h"
#include "core/serving/live_models.h"
#include "core/workflow/job_context.h"
#include "noflip/v1/job_service.pb.h"

namespace noflip {

// Runs the registry's unfinished jobs, with a thread for each JobLane, so that a gate never waits
// for a training. On a cluster every runner does so, and leases keep them apart. Thread-safe.
class JobRunner {
 public:
  // It refers to all arguments but the last.
  JobRunner(Registry& registry, PredictorCache& predictors, Batcher& batcher, LiveModels& live,
            Publisher& publisher, Observer& observer, JobOptions options);
  ~JobRunner();

  // Asks the running jobs to save and stop, and ends every Watch. They go on after a restart.
  void Stop();
  // Call this after Stop. It waits for the running jobs until `deadline`, and for a save that has
  // begun by then. If a job is still in a step that cannot be interrupted, it queues the job again
  // and returns false. The process must then end without destroying the runner.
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

  void Serve(JobLane lane);
  // Begins an attempt at the lane's next job that nobody runs, and enters it in `running_`.
  absl::StatusOr<std::optional<Claim>> ClaimNext(JobLane lane, LeaseWatch& leases);
  void Attempt(Claim claim);
  absl::Status RunWorkflow(Claim claim);
  // An `interrupted` job waits for its next attempt.
  absl::Status Conclude(v1::Job job, const absl::Status& outcome, bool interrupted);
  void RenewLeases();
  // Returns how often to poll for the work of other processes, or `alone` if the store is not
  // shared.
  std::chrono::milliseconds PollInterval(std::chrono::milliseconds alone) const;
  // Wakes whoever waits in AwaitChange.
  void NoteChange() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Waits for a change, and returns false once `deadline` has passed.
  bool WaitUntil(std::chrono::steady_clock::time_point deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // False once the runner is stopping.
  bool AwaitChange(uint64_t& seen, std::chrono::milliseconds timeout);

  Registry& registry_;
  PredictorCache& predictors_;
  Batcher& batcher_;
  LiveModels& live_;
  Publisher& publisher_;
  Observer& observer_;
  const JobOptions options_;
  absl::Mutex one_claim_;  // It guards no data, and keeps two lanes from taking the same job.
  absl::Mutex mutex_;
  absl::CondVar changed_;
  // It starts at 1, so that a first AwaitChange, which has seen 0, returns at once.
  uint64_t changes_ ABSL_GUARDED_BY(mutex_) = 1;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::set<std::string> saving_
      ABSL_GUARDED_BY(mutex_);  // The jobs that are saving their training.
  // What callers see of a running job. It stays here until all its effects are visible.
  std::map<std::string, v1::Job> running_ ABSL_GUARDED_BY(mutex_);
  // The running jobs that another process has cancelled or taken over.
  std::set<std::string> lost_ ABSL_GUARDED_BY(mutex_);
  std::jthread renewer_;
  std::vector<std::jthread> lanes_;
};

}  // namespace noflip
