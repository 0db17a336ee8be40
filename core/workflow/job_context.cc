#include "core/workflow/job_context.h"

namespace noflip {
namespace {

using Clock = std::chrono::steady_clock;

absl::Status Nothing(Catalog& /*catalog*/) { return absl::OkStatus(); }

// The rate is taken from a stage's first report on, since a resumed stage starts part of the way
// in.
struct StageClock {
  std::optional<Clock::time_point> first;
  double first_fraction = 0;
  Clock::time_point published;
};

}  // namespace

JobContext::JobContext(Registry& registry, PredictorCache& predictors, const JobOptions& options,
                       Hooks hooks, v1::Job job, JobSpec spec, Attachments attachments)
    : registry_(registry),
      predictors_(predictors),
      options_(options),
      hooks_(std::move(hooks)),
      job_(std::move(job)),
      spec_(std::move(spec)),
      attachments_(std::move(attachments)) {}

absl::Status JobContext::Check() const {
  if (registry().outages() != outages_) return absl::UnavailableError("the store was out of reach");
  return hooks_.check();
}

ProgressCallback JobContext::Stage(std::string_view name) {
  job_.clear_progress();
  job_.mutable_progress()->set_stage(name);
  hooks_.publish(job_);
  const auto report = [this, clock = std::make_shared<StageClock>()](int64_t done, int64_t total) {
    const Clock::time_point now = Clock::now();
    if (total <= 0 || now - clock->published < std::chrono::milliseconds(200)) return Check();
    const double fraction = static_cast<double>(done) / static_cast<double>(total);
    if (!clock->first) *clock = {now, fraction};
    const double elapsed = std::chrono::duration<double>(now - clock->first.value_or(now)).count();
    v1::Job::Progress& progress = *job_.mutable_progress();
    progress.set_fraction(fraction);
    if (elapsed >= 1 && fraction > clock->first_fraction) {
      progress.set_seconds_left(elapsed * (1 - fraction) / (fraction - clock->first_fraction));
    }
    clock->published = now;
    hooks_.publish(job_);
    return Check();
  };
  return {report, hooks_.yield};
}

absl::StatusOr<Rows> JobContext::ReadRows(std::string_view name) const {
  const auto found = attachments_.find(name);
  if (found == attachments_.end()) return Rows();
  ASSIGN_OR_RETURN(const Bytes bytes, registry().blobs().Get(found->second));
  return DecodeRows(bytes);
}

absl::StatusOr<Files> JobContext::ReadFiles(std::string_view prefix) const {
  return registry().blobs().Get(Under(prefix, attachments_));
}

absl::Status JobContext::CheckAttempt(Catalog& catalog) const {
  if (registry().outages() != outages_) return absl::UnavailableError("the store was out of reach");
  const std::optional<v1::Job> stored = catalog.Find<v1::Job>(model(), job_.id());
  if (stored && !stored->done() && stored->attempt() == job_.attempt()) return absl::OkStatus();
  return absl::CancelledError("the job was cancelled");
}

absl::Status JobContext::Commit(absl::FunctionRef<absl::Status(Catalog&)> body) {
  return registry().Write([&](Catalog& catalog) -> absl::Status {
    RETURN_IF_ERROR(CheckAttempt(catalog));
    RETURN_IF_ERROR(body(catalog));
    catalog.records().Put(SpecKey(job_), spec_.SerializeAsString());
    catalog.records().SetAttachments(SpecKey(job_), attachments_);
    return absl::OkStatus();
  });
}

absl::Status JobContext::Save() { return Commit(Nothing); }

absl::Status JobContext::Succeed(absl::FunctionRef<absl::Status(Catalog&)> body) {
  return registry().Write([&](Catalog& catalog) -> absl::Status {
    RETURN_IF_ERROR(CheckAttempt(catalog));
    RETURN_IF_ERROR(body(catalog));
    v1::Job ended = job_;
    EndJob(catalog, ended, absl::OkStatus());
    return absl::OkStatus();
  });
}

absl::Status JobContext::Succeed() { return Succeed(Nothing); }

absl::StatusOr<Servable> JobContext::BaseRelease(const std::vector<Key>& other_needs) {
  Servable base;
  RETURN_IF_ERROR(Commit([&](Catalog& catalog) -> absl::Status {
    ASSIGN_OR_RETURN(base, noflip::Resolve(catalog, model(), {.release = spec_.base_release()}));
    if (!spec_.base_release().empty()) return absl::OkStatus();
    spec_.set_base_release(base.model.release());
    std::vector<Key> needs = base.Needs();
    needs.insert(needs.end(), other_needs.begin(), other_needs.end());
    catalog.SetUses(SpecKey(job_), needs);
    return absl::OkStatus();
  }));
  return base;
}

}  // namespace noflip
