#pragma once

#include <chrono>
#include <map>
#include <string>

#include "core/store/catalog.h"

// On a cluster a running job belongs to the worker that keeps renewing its lease. A lease is a
// count, not a time: others time its standstill themselves, so no two clocks have to agree.
namespace noflip {

// Renews the lease of `job`'s attempt, and records its progress. False if the job was cancelled, or
// another attempt has begun.
bool RenewLease(Catalog& catalog, const v1::Job& job);

// Notices leases that are no longer renewed. Only one thread may use it.
class LeaseWatch {
 public:
  explicit LeaseWatch(std::chrono::duration<double> term) : term_(term) {}

  // Whether the lease of this running job has stood still for the whole term. The term starts anew
  // when `outages` changes, since the worker may not have reached the database either.
  bool HasLapsed(Catalog& catalog, const v1::Job& job, int64_t outages);

 private:
  struct Sighting {
    std::string state;
    std::chrono::steady_clock::time_point first;
    std::chrono::steady_clock::time_point last;
  };

  const std::chrono::duration<double> term_;
  std::map<std::string, Sighting> sightings_;
};

}  // namespace noflip
