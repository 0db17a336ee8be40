#include "core/workflow/job_records.h"

#include "absl/strings/ascii.h"
#include "core/base/error_info.h"

namespace noflip {
namespace {

Key ResultKey(const v1::Job& job) { return {std::string(kResultKind), job.model(), job.id()}; }

std::string AfterPrefix(std::string_view name) {
  return absl::AsciiStrToLower(name.substr(name.find('_') + 1));
}

}  // namespace

Key SpecKey(const v1::Job& job) { return {std::string(kSpecKind), job.model(), job.id()}; }

Key LeaseKey(const v1::Job& job) { return {std::string(kLeaseKind), job.model(), job.id()}; }

JobSpec GetSpec(Catalog& catalog, const v1::Job& job) {
  JobSpec spec;
  catalog.Parse(catalog.records().Get(SpecKey(job)).value_or(""), spec);
  return spec;
}

absl::StatusOr<v1::Job> GetJob(Catalog& catalog, std::string_view id) {
  ASSIGN_OR_RETURN(v1::Job job, catalog.Get<v1::Job>("", id));
  if (const std::optional<std::string> whole = catalog.records().Get(ResultKey(job))) {
    catalog.Parse(*whole, job);
  }
  return job;
}

void EndJob(Catalog& catalog, v1::Job& job, const absl::Status& outcome) {
  job.set_done(true);
  *job.mutable_end_time() = Now();
  job.mutable_progress()->clear_seconds_left();
  if (outcome.ok()) {
    job.set_state(v1::Job::STATE_SUCCEEDED);
    job.mutable_progress()->set_fraction(1);
    catalog.records().Put(ResultKey(job), job.SerializeAsString());
  } else {
    job.set_state(absl::IsCancelled(outcome) ? v1::Job::STATE_CANCELLED : v1::Job::STATE_FAILED);
    job.mutable_error()->set_code(outcome.raw_code());
    job.mutable_error()->set_message(MessageWithin(outcome, 4000));
    const ErrorInfo info = ErrorInfoOf(outcome);
    job.mutable_error()->set_reason(info.reason);
    job.mutable_error()->mutable_metadata()->insert(info.metadata.begin(), info.metadata.end());
  }
  v1::Job listed = job;
  listed.clear_result();
  catalog.Put(listed);
  catalog.records().Delete(SpecKey(job));
  catalog.records().Delete(LeaseKey(job));
}

std::string NameOf(v1::Job::Kind kind) { return AfterPrefix(v1::Job::Kind_Name(kind)); }
std::string NameOf(v1::Job::State state) { return AfterPrefix(v1::Job::State_Name(state)); }

}  // namespace noflip
