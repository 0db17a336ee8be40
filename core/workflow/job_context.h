#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/hub/hub_options.h"
#include "core/predict/predictor_cache.h"
#include "core/predict/servable.h"
#include "core/store/rows.h"
#include "core/workflow/job_records.h"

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
    Yield yield;
    std::function<void(const std::string& model)> refresh;  // Has a changed model read again.
  };

  JobContext(Registry& registry, PredictorCache& predictors, const JobOptions& options, Hooks hooks,
             v1::Job job, JobSpec spec, Attachments attachments);

  Registry& registry() const { return registry_; }
  PredictorCache& predictors() const { return predictors_; }
  const Backend& backend() const { return predictors_.backend(); }
  const JobOptions& options() const { return options_; }
  const std::string& model() const { return job_.model(); }
  const std::string& caller() const { return job_.caller(); }
  // A workflow sets the result here before Succeed.
  v1::Job& job() { return job_; }
  // Each Commit stores these two.
  JobSpec& spec() { return spec_; }
  Attachments& attachments() { return attachments_; }

  // Weights of the job's model.
  absl::StatusOr<Servable> Resolve(const Which& which) const {
    return noflip::Resolve(registry_, model(), which);
  }

  // Returns the release that was live when the job first started. From then on that release and
  // `other_needs` are kept for the job.
  absl::StatusOr<Servable> BaseRelease(const std::vector<Key>& other_needs = {});

  // Makes a committed change to the job's model take effect for requests.
  void RefreshModel() const { hooks_.refresh(model()); }

  // Returns the error of the `check` hook, or UNAVAILABLE once an outage has made the attempt
  // pointless.
  absl::Status Check() const;
  // A server that is stopping waits for a save that has begun.
  void SetSaving(bool saving) const { hooks_.saving(saving); }
  // Starts a stage. The callback reports progress, ends the work on Check's errors, and yields.
  ProgressCallback Stage(std::string_view name);

  // Returns no rows if nothing is attached under that name.
  absl::StatusOr<Rows> ReadRows(std::string_view name) const;
  absl::StatusOr<Files> ReadFiles(std::string_view prefix) const;

  // Runs `body` in a transaction, unless the job was cancelled or another attempt has begun. It is
  // UNAVAILABLE after an outage of the store, which may have left a gap in what the attempt read.
  absl::Status Commit(absl::FunctionRef<absl::Status(Catalog&)> body);
  absl::Status Save();
  // As Commit, and ends the job in the same transaction.
  absl::Status Succeed(absl::FunctionRef<absl::Status(Catalog&)> body);
  absl::Status Succeed();
  // Makes Commit's checks inside a transaction that someone else has begun.
  absl::Status CheckAttempt(Catalog& catalog) const;

 private:
  Registry& registry_;
  PredictorCache& predictors_;
  const JobOptions& options_;
  const Hooks hooks_;
  const int64_t outages_ = registry().outages();
  v1::Job job_;
  JobSpec spec_;
  Attachments attachments_;
};

}  // namespace noflip
