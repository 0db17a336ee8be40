#include "core/jobs/runner.h"

#include "absl/log/log.h"
#include "core/jobs/submission.h"
#include "core/jobs/workflows.h"
#include "core/store/paging.h"

namespace noflip {
namespace {

constexpr int kMostCrashes = 5;

bool Trains(const v1::Job& job) {
  return job.kind() == v1::Job::KIND_TRAIN || job.kind() == v1::Job::KIND_UPDATE;
}

// Counts the attempt as a crash, until it ends in any other way.
absl::Status BeginAttempt(Catalog& catalog, v1::Job& job, JobSpec& spec) {
  ASSIGN_OR_RETURN(job, catalog.Get<v1::Job>("", job.id()));
  if (job.done()) return absl::CancelledError("the job was cancelled");
  spec = GetSpec(catalog, job);
  if (spec.crashes() >= kMostCrashes) {
    return absl::AbortedError(
        "the server died five times in a row while it ran this job; see whether it ran out of "
        "memory");
  }
  spec.set_crashes(spec.crashes() + 1);
  catalog.records().Put(SpecKey(job), spec.SerializeAsString());
  job.set_state(v1::Job::STATE_RUNNING);
  job.set_attempt(job.attempt() + 1);
  job.set_resumed_step(spec.saved_step());
  if (!job.has_start_time()) *job.mutable_start_time() = Now();
  catalog.Put(job);
  return absl::OkStatus();
}

}  // namespace

JobRunner::JobRunner(Runtime& runtime, JobOptions options)
    : runtime_(runtime),
      options_(std::move(options)),
      training_lane_([this] { Serve(/*training=*/true); }),
      other_lane_([this] { Serve(/*training=*/false); }) {}

JobRunner::~JobRunner() { Stop(); }

void JobRunner::Stop() {
  Change([this] { stopping_ = true; });
}

absl::StatusOr<v1::Job> JobRunner::Submit(const Call& call, JobSpec spec) {
  ASSIGN_OR_RETURN(const std::string id, StoreJob(runtime_.registry, call, std::move(spec)));
  Change([] {});
  return Get(id);
}

absl::StatusOr<v1::Job> JobRunner::Get(const std::string& id) {
  // In this order, a job that has just committed still shows as running.
  auto stored = runtime_.registry.Read([&](Catalog& catalog) { return GetJob(catalog, id); });
  const std::lock_guard lock(mutex_);
  const auto running = running_.find(id);
  return running == running_.end() ? stored : running->second;
}

absl::StatusOr<v1::ListJobsResponse> JobRunner::List(const v1::ListJobsRequest& request) {
  ASSIGN_OR_RETURN(const Page page, Page::From(request));
  v1::ListJobsResponse response;
  RETURN_IF_ERROR(runtime_.registry.Read([&](Catalog& catalog) {
    std::optional<std::string_view> model;
    if (!request.model().empty()) model = request.model();
    response.set_next_page_token(ListPage<v1::Job>(catalog, model, page, *response.mutable_jobs()));
    // A model's first job comes before the model.
    return model && response.jobs().empty() ? catalog.GetModel(*model).status() : absl::OkStatus();
  }));
  const std::lock_guard lock(mutex_);
  for (v1::Job& job : *response.mutable_jobs()) {
    if (const auto running = running_.find(job.id()); running != running_.end())
      job = running->second;
  }
  return response;
}

absl::StatusOr<v1::Job> JobRunner::Cancel(const std::string& id) {
  bool cancelled = false;
  ASSIGN_OR_RETURN(v1::Job job,
                   runtime_.registry.Write([&](Catalog& catalog) -> absl::StatusOr<v1::Job> {
                     ASSIGN_OR_RETURN(v1::Job stored, GetJob(catalog, id));
                     // Once its update is committed, a job is past stopping.
                     cancelled = !stored.done() && GetSpec(catalog, stored).update().empty();
                     if (cancelled)
                       EndJob(catalog, stored, absl::CancelledError("the job was cancelled"));
                     return stored;
                   }));
  if (!cancelled) return Get(id);
  runtime_.observer.OnJobEnd(NameOf(job.kind()), NameOf(job.state()));
  Change([&] {
    if (running_.contains(id)) running_[id] = job;
  });
  return job;
}

absl::Status JobRunner::Watch(const std::string& id,
                              const std::function<void(const v1::Job&)>& send,
                              const std::function<bool()>& gone) {
  std::string sent;
  for (uint64_t seen = 0; AwaitChange(seen, std::chrono::seconds(1));) {
    if (gone()) return absl::CancelledError("the watcher has gone");
    ASSIGN_OR_RETURN(const v1::Job job, Get(id));
    if (std::string now = job.SerializeAsString(); now != sent) {
      send(job);
      sent = std::move(now);
    }
    if (job.done()) return absl::OkStatus();
  }
  return absl::UnavailableError("the server is stopping; the job goes on when it is back");
}

void JobRunner::Serve(bool training) {
  for (uint64_t seen = 0; AwaitChange(seen, std::chrono::seconds(60));) {
    if (std::optional<v1::Job> job = NextJob(training)) Attempt(*std::move(job));
  }
}

std::optional<v1::Job> JobRunner::NextJob(bool training) {
  std::optional<v1::Job> next;
  const absl::Status read = runtime_.registry.Read([&](Catalog& catalog) {
    for (v1::Job& job : UnfinishedJobs(catalog)) {
      if (!next && Trains(job) == training) next = std::move(job);
    }
    return absl::OkStatus();
  });
  LOG_IF(ERROR, !read.ok()) << "could not read the jobs: " << read;
  return next;
}

void JobRunner::Attempt(v1::Job job) {
  Change([&] { running_[job.id()] = job; });
  const absl::Status outcome = CatchExceptions([&] { return RunWorkflow(job); });
  runtime_.Reclaim();  // First, in case the disk is full.
  absl::Status concluded = Conclude(job, outcome);
  for (uint64_t seen = 0; !concluded.ok() && AwaitChange(seen, std::chrono::seconds(5));) {
    LOG(ERROR) << "could not record the end of " << job.id() << ": " << concluded;
    concluded = Conclude(job, outcome);
  }
  if (!outcome.ok()) runtime_.Reclaim();
  Change([&] { running_.erase(job.id()); });
}

absl::Status JobRunner::RunWorkflow(v1::Job& job) {
  JobSpec spec;
  Attachments attachments;
  RETURN_IF_ERROR(runtime_.registry.Write([&](Catalog& catalog) {
    attachments = catalog.records().GetAttachments(SpecKey(job));
    return BeginAttempt(catalog, job, spec);
  }));
  LOG(INFO) << job.id() << " starts: " << NameOf(job.kind()) << " " << job.model();
  const auto publish = [this](const v1::Job& now) {
    Change([&] {
      if (!running_[now.id()].done()) running_[now.id()] = now;
    });
  };
  const auto check = [this, id = job.id()] {
    const std::lock_guard lock(mutex_);
    if (running_[id].done()) return absl::CancelledError("the job was cancelled");
    return stopping_ ? absl::UnavailableError("the server is stopping") : absl::OkStatus();
  };
  JobContext context(runtime_, options_, {publish, check}, job, spec, std::move(attachments));
  context.Stage("starting");
  return VisitRequest(spec,
                      [&](const auto& request, v1::Job::Kind) { return Run(request, context); });
}

absl::Status JobRunner::Conclude(v1::Job job, const absl::Status& outcome) {
  bool stopped = false;
  {
    const std::lock_guard lock(mutex_);
    stopped = stopping_ && absl::IsUnavailable(outcome);
    *job.mutable_progress() = running_[job.id()].progress();
  }
  bool failed = false;
  RETURN_IF_ERROR(runtime_.registry.Write([&](Catalog& catalog) {
    std::optional<v1::Job> stored = catalog.Find<v1::Job>("", job.id());
    if (!stored || stored->done()) return absl::OkStatus();
    if (stopped) {
      JobSpec spec = GetSpec(catalog, job);
      spec.set_crashes(0);
      catalog.records().Put(SpecKey(job), spec.SerializeAsString());
      stored->set_state(v1::Job::STATE_QUEUED);
      catalog.Put(*stored);
    } else {
      EndJob(catalog, job, outcome);
      failed = true;
    }
    return absl::OkStatus();
  }));
  if (failed || outcome.ok()) {
    runtime_.observer.OnJobEnd(NameOf(job.kind()), failed ? "failed" : "succeeded");
  }
  // The message may quote a row, so it stays with the job.
  LOG(INFO) << job.id() << " ends: " << absl::StatusCodeToString(outcome.code());
  return absl::OkStatus();
}

void JobRunner::Change(const std::function<void()>& edit) {
  const std::lock_guard lock(mutex_);
  edit();
  ++changes_;
  changed_.notify_all();
}

bool JobRunner::AwaitChange(uint64_t& seen, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return stopping_ || changes_ != seen; });
  seen = changes_;
  return !stopping_;
}

}  // namespace noflip
