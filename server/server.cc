#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>

#include <algorithm>
#include <array>

#include "absl/log/log.h"
#include "core/base/periodic.h"
#include "core/base/version.h"
#include "core/release/pins.h"
#include "server/metrics_page.h"
#include "server/rpc.h"

namespace noflip {
namespace {

constexpr int kMostMessageBytes = 16 << 20;
// Above what the batcher admits, so that overload leaves threads for on-call.
constexpr int kMostCallThreads = 2 * Batcher::kMostRequests;
constexpr std::chrono::seconds kDrainTime(10);

std::string WithPort(const std::string& address, int port) {
  return absl::StrCat(address.substr(0, address.rfind(':')), ":", port);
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

absl::Status AnswerCalls(const ServerOptions& options, const Backend& backend, int metrics_port,
                         const std::function<void()>& await_stop) {
  const std::array services = {NewInferenceService(backend), NewModelService(backend),
                               NewJobService(backend)};
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(options.listen, grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(kMostMessageBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMostCallThreads));
  // With few pollers allowed, a thread is started and ended for each call under load.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 128);
  for (const auto& service : services) builder.RegisterService(service.get());
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server || port == 0) {
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", options.listen,
        ": the port is taken, or the address is not this machine's; give another with --listen"));
  }
  for (const char* name : {"InferenceService", "ModelService", "JobService"}) {
    server->GetHealthCheckService()->SetServingStatus(absl::StrCat("noflip.v1.", name), true);
  }
  const Device& device = backend.runtime.device;
  LOG(INFO) << "noflip-server " << Version() << " is listening on "
            << WithPort(options.listen, port) << ", with metrics on "
            << WithPort(options.metrics, metrics_port) << " (" << device.name() << ", "
            << device.threads() << " threads)";

  await_stop();
  LOG(INFO) << "stopping";
  server->GetHealthCheckService()->Shutdown();
  backend.jobs.Stop();
  server->Shutdown(std::chrono::system_clock::now() + kDrainTime);
  return absl::OkStatus();
}

}  // namespace

absl::Status Serve(const ServerOptions& options, const std::function<void()>& await_stop) {
  ASSIGN_OR_RETURN(const Device device, Device::Open(options.device, options.threads));
  ASSIGN_OR_RETURN(const std::unique_ptr<Registry> registry,
                   Registry::Open(options.data, options.keep));
  Counters counters;
  Runtime runtime(*registry, device, options.blend_cache_mib << 20, counters);
  RETURN_IF_ERROR(WarmUp(runtime));
  ASSIGN_OR_RETURN(const std::unique_ptr<MetricsPage> metrics,
                   MetricsPage::Start(options.metrics, runtime, counters));
  Traffic traffic(runtime);
  JobRunner jobs(runtime, {HubOptions::FromEnvironment(HubCacheFolder(options)),
                           std::chrono::duration<double>(options.save_every_seconds)});
  const std::jthread upkeep = Every(std::chrono::minutes(1), [&] {
    runtime.live.RetryProblems();
    runtime.Reclaim();
  });
  return AnswerCalls(options, {runtime, traffic, jobs, counters}, metrics->port(), await_stop);
}

}  // namespace noflip
