#pragma once

#include <atomic>
#include <string>

#include "core/service/components.h"
#include "server/auth/admission.h"
#include "server/grpc/listener.h"
#include "server/metrics/counters.h"
#include "server/options.h"

namespace noflip {

struct MetricsSubjects {
  Components& core;
  Counters& counters;
  const AdmissionController& admission;
  const Listener& listener;
  const ServerOptions& options;
  const std::atomic<bool>& reachable;  // Whether the registry's database answers.
};

// Returns the counters, and gauges that are read now, in Prometheus' text format.
std::string MetricsPage(const MetricsSubjects& subjects);

}  // namespace noflip
