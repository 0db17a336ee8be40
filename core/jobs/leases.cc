#include "core/jobs/leases.h"

#include "core/workflow/job_records.h"

namespace noflip {

bool RenewLease(Catalog& catalog, const v1::Job& job) {
  std::optional<v1::Job> stored = catalog.Find<v1::Job>("", job.id());
  if (!stored || stored->attempt() != job.attempt()) return false;
  if (stored->done()) return stored->state() != v1::Job::STATE_CANCELLED;
  *stored->mutable_progress() = job.progress();
  stored->set_resumed_step(job.resumed_step());
  catalog.Put(*stored);
  catalog.records().Put(LeaseKey(job), absl::StrCat(catalog.records().NextNumber(kLeaseKind, "")));
  return true;
}

bool LeaseWatch::HasLapsed(Catalog& catalog, const v1::Job& job, int64_t outages) {
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(sightings_,
                [&](const auto& entry) { return now - entry.second.last > 10 * term_; });
  const std::string state = absl::StrCat(
      job.attempt(), " ", catalog.records().Get(LeaseKey(job)).value_or(""), " ", outages);
  Sighting& sighting = sightings_[job.id()];
  if (sighting.state != state) sighting = {state, now};
  sighting.last = now;
  return now - sighting.first >= term_;
}

}  // namespace noflip
