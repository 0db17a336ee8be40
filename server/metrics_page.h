#pragma once

#include <memory>
#include <string>

#include "core/serving/runtime.h"
#include "server/counters.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace noflip {

// Serves /metrics over HTTP: the counters, and gauges that are read from the runtime at each
// scrape.
class MetricsPage {
 public:
  static absl::StatusOr<std::unique_ptr<MetricsPage>> Start(const std::string& address,
                                                            Runtime& runtime, Counters& counters);
  MetricsPage(const std::string& address, Runtime& runtime, Counters& counters);  // May throw.
  ~MetricsPage();

  int port() const;

 private:
  std::shared_ptr<prometheus::Collectable> source_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace noflip
