#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "core/evaluate/answers.h"
#include "core/hub/hub_options.h"
#include "core/jobs/job_records.h"
#include "core/serving/runtime.h"
#include "core/store/rows.h"

namespace noflip {

struct JobOptions {
  HubOptions hub;
  // Training saves its state this often, or less if that would take over a twentieth of its time.
  std::chrono::duration<double> save_every{15};
  // On a cluster, a job whose worker is silent for so long goes to another.
  std::chrono::duration<double> lease{15};
  bool runs_jobs = true;  // Else it only takes them in, for other processes.
};

// One attempt at a job, as its workflow sees it. A workflow may be cut off anywhere and run again,
// so all that it changes goes through Commit.
class JobContext {
 public:
  struct Hooks {
    std::function<void(const v1::Job&)> publish;  // To those who watch.
    // CANCELLED once the job is, and UNAVAILABLE once the server is stopping.
    std::function<absl::Status()> check;
    std::function<void(bool)> saving;  // Told when a save of the training begins and ends.
  };

  JobContext(Runtime& runtime, const JobOptions& options, Hooks hooks, v1::Job job, JobSpec spec,
             Attachments attachments);

  Runtime& runtime() const { return runtime_; }
  Registry& registry() const { return runtime_.registry; }
  const JobOptions& options() const { return options_; }
  const std::string& model() const { return job_.model(); }
  const std::string& caller() const { return job_.caller(); }
  // A workflow sets the result here before Succeed.
  v1::Job& job() { return job_; }
  // Each Commit stores these two.
  JobSpec& spec() { return spec_; }
  Attachments& attachments() { return attachments_; }

  // As the hook, and UNAVAILABLE once an outage has made the attempt pointless.
  absl::Status Check() const;
  // A server that is stopping waits for a save that has begun.
  void SetSaving(bool saving) const { hooks_.saving(saving); }
  // Starts a stage. Its pace reports progress, ends the work on Check's errors, and yields.
  Pace Stage(std::string_view name);

  // None if nothing is attached under that name.
  absl::StatusOr<Rows> ReadRows(std::string_view name) const;
  absl::StatusOr<Files> ReadFiles(std::string_view prefix) const;

  // Runs `body` in a transaction, unless the job was cancelled or another attempt has begun. It is
  // UNAVAILABLE after an outage of the store, which may have left a gap in what the attempt read.
  absl::Status Commit(absl::FunctionRef<absl::Status(Catalog&)> body);
  absl::Status Save();
  // As Commit, and ends the job in the same transaction.
  absl::Status Succeed(absl::FunctionRef<absl::Status(Catalog&)> body);
  absl::Status Succeed();
  // What those check, for a transaction that is not theirs.
  absl::Status CheckAttempt(Catalog& catalog) const;

 private:
  Runtime& runtime_;
  const JobOptions& options_;
  const Hooks hooks_;
  const int64_t outages_ = registry().outages();
  v1::Job job_;
  JobSpec spec_;
  Attachments attachments_;
};

}  // namespace noflip
