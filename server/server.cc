#include "server/server.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "core/base/periodic.h"
#include "core/base/version.h"
#include "core/release/pins.h"
#include "server/listener.h"
#include "server/metrics_page.h"
#include "server/rpc.h"

namespace noflip {
namespace {

std::string WithPort(const std::string& address, int port) {
  return absl::StrCat(address.substr(0, address.rfind(':')), ":", port);
}

std::string_view Protection(const ServerOptions& options) {
  if (!options.tls_client_ca.empty()) return "mutual TLS";
  return options.tls_cert.empty() ? "no TLS" : "TLS";
}

absl::Status WarmUp(Runtime& runtime) {
  RETURN_IF_ERROR(runtime.live.RefreshAll());
  for (const std::shared_ptr<const LiveModel>& live : runtime.live.All()) {
    const std::string& name = live->model.name();
    // A crash may have come between a release and the review of its pins.
    ASSIGN_OR_RETURN(const Pins pins, runtime.registry.List<v1::Pin>(name));
    if (std::ranges::count(pins, live->model.release(), &v1::Pin::release) == std::ssize(pins))
      continue;
    const absl::Status reviewed = ReviewPins(runtime, name);
    LOG_IF(WARNING, !reviewed.ok()) << "the pins of " << name << " are unchecked: " << reviewed;
  }
  runtime.Reclaim();
  return absl::OkStatus();
}

}  // namespace

absl::Status Serve(const ServerOptions& options, const std::function<void()>& await_stop) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Gate> gate, Gate::Open(options.access));
  ASSIGN_OR_RETURN(const std::unique_ptr<Listener> listener, Listener::Prepare(options));
  ASSIGN_OR_RETURN(const Device device, Device::Open(options.device, options.threads));
  ASSIGN_OR_RETURN(const std::unique_ptr<Registry> registry,
                   Registry::Open(options.data, options.keep));
  Counters counters;
  Runtime runtime(*registry, device, options.blend_cache_mib << 20, counters);
  runtime.batcher.LimitWait(std::chrono::duration<double>(options.max_wait_seconds));
  RETURN_IF_ERROR(WarmUp(runtime));
  ASSIGN_OR_RETURN(const std::unique_ptr<MetricsPage> metrics,
                   MetricsPage::Start(options.metrics, {runtime, counters, *gate, *listener}));
  Traffic traffic(runtime);
  JobRunner jobs(runtime, {HubOptions::FromEnvironment(HubCacheFolder(options)),
                           std::chrono::duration<double>(options.save_every_seconds)});
  const std::jthread upkeep = Every(std::chrono::minutes(1), [&] {
    runtime.live.RetryProblems();
    runtime.Reclaim();
  });

  const Backend backend{runtime, traffic, jobs};
  ASSIGN_OR_RETURN(const int port, listener->Start({InferenceService(backend),
                                                    ModelService(backend), JobService(backend)},
                                                   *gate, counters));
  const absl::Cleanup drain = [&] {
    jobs.Stop();
    listener->Drain();
  };
  metrics->ReportHealthy();
  LOG(INFO) << "noflip-server " << Version() << " is listening on "
            << WithPort(options.listen, port) << ", with metrics on "
            << WithPort(options.metrics, metrics->port()) << " (" << device.name() << ", "
            << device.threads() << " threads, " << Protection(options) << ", "
            << (options.access.empty() ? "every caller is an admin" : "roles") << ")";
  await_stop();
  LOG(INFO) << "stopping";
  return absl::OkStatus();
}

}  // namespace noflip
