#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "core/workflow/job_records.h"

// Which job a runner's thread takes next.

namespace noflip {

// Each has one thread. The first two take their jobs oldest first. The third takes the shortest of
// the short jobs of any kind, so that those wait behind no long one.
enum class JobLane { kTraining, kMeasuring, kShort };

// Estimates a job's JobSpec.work, from the numbers of rows that it was given under each name.
double EstimateWork(Catalog& catalog, const JobSpec& spec,
                    const std::map<std::string, size_t>& given_rows);

// `unfinished` come oldest first, and `is_free` says whether one may be taken. A job that releases
// keeps its place among its model's jobs, since each starts from what is live. `shared` is that of
// the registry.
std::optional<v1::Job> PickJob(Catalog& catalog, JobLane lane, std::span<const v1::Job> unfinished,
                               bool shared, absl::FunctionRef<bool(const v1::Job&)> is_free);

}  // namespace noflip
