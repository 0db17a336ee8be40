#pragma once

#include <memory>
#include <string>

#include "core/service/components.h"
#include "server/auth/admission.h"
#include "server/grpc/listener.h"
#include "server/metrics/counters.h"
#include "server/options.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace noflip {

// Serves /metrics over HTTP: the counters, and gauges that are read at each
// scrape.
class MetricsPage {
 public:
  struct Subjects {
    Components& core;
    Counters& counters;
    const AdmissionController& admission;
    const Listener& listener;
    const ServerOptions& options;
    const std::atomic<bool>& reachable;  // Whether the registry's database answers.
  };

  static absl::StatusOr<std::unique_ptr<MetricsPage>> Start(const std::string& address,
                                                            Subjects subjects);
  MetricsPage(const std::string& address, Subjects subjects);  // May throw.
  ~MetricsPage();

  // From now on /healthz answers 200, where it was 404.
  void ReportHealthy();

  int port() const;

 private:
  std::shared_ptr<prometheus::Collectable> source_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace noflip
