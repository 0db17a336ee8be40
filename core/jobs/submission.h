#pragma once

#include <string>
#include <vector>

#include "core/store/registry.h"
#include "core/workflow/job_records.h"

namespace noflip {

inline constexpr int kMaxUnfinishedJobs = 100;

// Checks a job's request, and stores it as queued with its own copy of its rows and files. Returns
// its id; for a retry, that of the first try.
absl::StatusOr<std::string> StoreJob(Registry& registry, const Call& call, JobSpec spec);

// The jobs that are not done, oldest first.
std::vector<v1::Job> UnfinishedJobs(Catalog& catalog);

}  // namespace noflip
