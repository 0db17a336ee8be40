#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "core/jobs/job_context.h"
#include "noflip/v1/job_service.pb.h"

namespace noflip {

// Runs the registry's unfinished jobs, oldest first, in two lanes: one for those that train, and
// one for the rest, so that a gate never waits for a training. Thread-safe.
class JobRunner {
 public:
  JobRunner(Runtime& runtime, JobOptions options);
  ~JobRunner();

  // Asks the running jobs to save and stop, and ends every Watch. They go on after a restart.
  void Stop();

  absl::StatusOr<v1::Job> Submit(const Call& call, JobSpec spec);
  absl::StatusOr<v1::Job> Get(const std::string& id);
  absl::StatusOr<v1::ListJobsResponse> List(const v1::ListJobsRequest& request);
  absl::StatusOr<v1::Job> Cancel(const std::string& id);
  // Calls `send` with the job now and after each change, until it is done or `gone` says true.
  absl::Status Watch(const std::string& id, const std::function<void(const v1::Job&)>& send,
                     const std::function<bool()>& gone);

 private:
  void Serve(bool training);
  std::optional<v1::Job> NextJob(bool training);
  void Attempt(v1::Job job);
  absl::Status RunWorkflow(v1::Job& job);
  absl::Status Conclude(v1::Job job, const absl::Status& outcome);
  void Change(const std::function<void()>& edit);
  // False once the runner is stopping.
  bool AwaitChange(uint64_t& seen, std::chrono::milliseconds patience);

  Runtime& runtime_;
  const JobOptions options_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t changes_ = 1;  // So that a first AwaitChange, which has seen 0, returns at once.
  bool stopping_ = false;
  // What callers see of a running job. It stays here until all its effects are visible.
  std::map<std::string, v1::Job> running_;
  std::jthread training_lane_;
  std::jthread other_lane_;
};

}  // namespace noflip
