#include "server/server.h"

#include <algorithm>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "core/base/periodic.h"
#include "core/base/printable.h"
#include "core/base/version.h"
#include "core/release/dev_figures.h"
#include "core/release/pins.h"
#include "server/grpc/listener.h"
#include "server/handlers/handlers.h"
#include "server/metrics/metrics_page.h"

namespace noflip {
namespace {

// A release on another replica takes effect here within about this time.
constexpr std::chrono::milliseconds kFollowEvery(200);
// This is enough for a step of training to end, so that the job can save its state.
constexpr std::chrono::seconds kJobStopTime(5);

std::string WithPort(const std::string& address, int port) {
  return absl::StrCat(address.substr(0, address.rfind(':')), ":", port);
}

std::string_view Protection(const ServerOptions& options) {
  if (!options.tls_client_ca.empty()) return "mutual TLS";
  return options.tls_cert.empty() ? "no TLS" : "TLS";
}

std::string_view WhoMayCall(const ServerOptions& options) {
  if (!options.access.empty()) return "roles";
  return options.tls_client_ca.empty() ? "every caller is an admin"
                                       : "every caller has the role predict";
}

absl::StatusOr<std::unique_ptr<Registry>> OpenStore(const ServerOptions& options) {
  if (!options.on_cluster()) return Registry::Open(options.data, options.keep);
  return Registry::Open({options.database, options.blobs}, options.data,
                        options.blob_cache_mib << 20, options.keep);
}

std::vector<Service> Services(const ServerOptions& options, Dependencies deps) {
  std::vector<Service> services = {InferenceService(deps), OpenInferenceService(deps),
                                   ModelService(deps), JobService(deps)};
  if (options.role != "train") return services;
  for (Service& service : services) {
    for (auto& [name, handler] : service.handlers) {
      handler = [](RpcContext&) {
        return absl::FailedPreconditionError(
            "this server has --role train, and only runs jobs; call one with --role serve or all");
      };
    }
  }
  return services;
}

// Keeps up with what other processes release, and notes whether the database answers.
void Follow(const ServerOptions& options, Runtime& runtime, std::atomic<bool>& reachable) {
  const absl::Status status = options.role == "train"
                                  ? runtime.registry.Read([](Catalog&) { return absl::OkStatus(); })
                                  : runtime.live.Follow();
  if (reachable.exchange(status.ok()) == status.ok()) return;
  LOG(WARNING) << (status.ok() ? "the database is back" : status.message());
}

// A crash may have come between a release and its measuring, or its answers may have been lost.
void MeasureLiveReleases(Runtime& runtime) {
  for (const std::shared_ptr<const LiveModel>& live : runtime.live.All()) {
    if (live->model.has_dev() || !live->blend.ok()) continue;
    const absl::Status measured = MeasureLiveRelease(runtime, live->model.name());
    LOG_IF(WARNING, !measured.ok()) << live->model.name() << " has no dev figures: " << measured;
  }
}

absl::Status WarmUp(Runtime& runtime) {
  const int64_t outages = runtime.registry.outages();
  RETURN_IF_ERROR(runtime.live.RefreshAll());
  if (runtime.registry.outages() != outages) {
    return absl::UnavailableError("the store was out of reach while the models were loading");
  }
  for (const std::shared_ptr<const LiveModel>& live : runtime.live.All()) {
    const std::string& name = live->model.name();
    // Other replicas may have the room, and this one must not take their place.
    if (runtime.registry.shared() && absl::IsResourceExhausted(live->blend.status())) {
      return live->blend.status();
    }
    // A crash may have come between a release and the review of its pins.
    ASSIGN_OR_RETURN(const Pins pins, runtime.registry.List<v1::Pin>(name));
    if (std::ranges::count(pins, live->model.release(), &v1::Pin::release) == std::ssize(pins))
      continue;
    const absl::Status reviewed = ReviewPins(runtime, name);
    LOG_IF(WARNING, !reviewed.ok()) << "the pins of " << name << " are unchecked: " << reviewed;
  }
  runtime.Reclaim();
  MeasureLiveReleases(runtime);
  return absl::OkStatus();
}

}  // namespace

absl::Status Serve(const ServerOptions& options, const std::function<void()>& await_stop) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Listener> listener,
                   Listener::Prepare({options.listen, options.tls_cert, options.tls_key,
                                      options.tls_client_ca, options.on_cluster()}));
  ASSIGN_OR_RETURN(
      const std::unique_ptr<AdmissionController> admission,
      AdmissionController::Open(options.access, [&] { return listener->authorities_refused(); }));
  ASSIGN_OR_RETURN(const Device device,
                   Device::Open(options.device, options.threads, options.precision));
  ASSIGN_OR_RETURN(const std::unique_ptr<Registry> registry, OpenStore(options));
  LOG(INFO) << "the store is "
            << Printable(options.on_cluster() ? options.blobs : options.data.string());
  Counters counters;
  Runtime runtime(*registry, device, options.blend_cache_mib << 20, counters);
  runtime.batcher.LimitWait(std::chrono::duration<double>(options.max_wait_seconds));
  if (options.role == "train") runtime.live.ServeNothing();
  RETURN_IF_ERROR(WarmUp(runtime));
  std::atomic<bool> reachable = true;
  const std::jthread follower =
      options.on_cluster() ? Every(kFollowEvery, [&] { Follow(options, runtime, reachable); })
                           : std::jthread();
  ASSIGN_OR_RETURN(const std::unique_ptr<MetricsPage> metrics,
                   MetricsPage::Start(options.metrics, {runtime, counters, *admission, *listener,
                                                        options, reachable}));
  Traffic traffic(runtime);
  JobRunner jobs(runtime, {HubOptions::FromEnvironment(HubCacheFolder(options)),
                           std::chrono::duration<double>(options.save_every_seconds),
                           std::chrono::duration<double>(options.lease_seconds),
                           /*runs_jobs=*/options.role != "serve"});
  const std::jthread upkeep = Every(std::chrono::minutes(1), [&] {
    runtime.live.RetryProblems();
    runtime.Reclaim();
    MeasureLiveReleases(runtime);
  });

  ASSIGN_OR_RETURN(const int port,
                   listener->Start(Services(options, {runtime, traffic, jobs}), *admission,
                                   std::bind_front(&Counters::OnCall, &counters)));
  const absl::Cleanup drain = [&] {
    const auto deadline = std::chrono::steady_clock::now() + kJobStopTime;
    jobs.Stop();
    listener->Drain();
    const bool stopped = jobs.AwaitStop(deadline);
    traffic.kept_texts().Flush();
    // What is left unneeded now would be set aside at the next start.
    if (!registry->shared()) registry->Collect();
    // A job or a measurement can be cut off anywhere, and goes on at the next start.
    if (!stopped || runtime.measurer.busy()) std::_Exit(0);
  };
  metrics->ReportHealthy();
  LOG(INFO) << "noflip-server " << Version() << " is listening on "
            << WithPort(options.listen, port) << ", with metrics on "
            << WithPort(options.metrics, metrics->port()) << " (" << device.name() << ", "
            << options.precision << ", " << device.threads() << " threads, " << Protection(options)
            << ", " << WhoMayCall(options) << ")";
  await_stop();
  LOG(INFO) << "stopping";
  return absl::OkStatus();
}

}  // namespace noflip
