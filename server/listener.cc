#include "server/listener.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "absl/strings/str_replace.h"
#include "core/base/credentials.h"
#include "core/base/status.h"
#include "server/gated_service.h"
#include "server/message_cost.h"

namespace noflip {
namespace {

namespace tls = grpc::experimental;

constexpr int kIdleThreads = 128;  // With few, a thread is started and ended for each call.
constexpr size_t kMostBufferBytes = size_t{1} << 30;
constexpr std::chrono::seconds kDrainTime(10);

// More than the lanes admit, so that a full lane leaves threads for the others.
int MostThreads() {
  int threads = 2 * kIdleThreads;
  for (const Lane::Limits& limits : Lane::kLimits) threads += limits.calls;
  return threads;
}

void SetLimits(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMostMessageBytes);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(MostThreads()).Resize(kMostBufferBytes));
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, kIdleThreads);
  // Probing would let each call send megabytes before anybody asks for them.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  // gRPC would inflate a message of any size before it looks at the limit.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  // The calls of a peer that has vanished give their places back.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
}

// `pem` has the certificates, the key, and maybe the clients' authorities.
absl::Status Install(const std::vector<std::filesystem::path>& files,
                     const WatchedFiles::Contents& pem,
                     tls::InMemoryCertificateProvider& provider) {
  RETURN_IF_ERROR(About(files[0].string(), CheckCertificates(pem[0])));
  RETURN_IF_ERROR(About(files[1].string(), CheckPrivateKey(pem[1], pem[0])));
  if (pem.size() > 2) {
    RETURN_IF_ERROR(About(files[2].string(), CheckCertificates(pem[2])));
    RETURN_IF_ERROR(provider.UpdateRoot(pem[2]));
  }
  return provider.UpdateIdentityKeyCertPair(
      std::vector<tls::IdentityKeyOrSignerCertPair>{{pem[1], pem[0]}});
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Prepare(const ServerOptions& options) {
  auto listener = std::make_unique<Listener>(options.listen);
  listener->one_of_many_ = options.on_cluster();
  if (options.tls_cert.empty()) return listener;
  const bool mutual = listener->mutual_ = !options.tls_client_ca.empty();
  std::vector files = {options.tls_cert, options.tls_key};
  if (mutual) files.push_back(options.tls_client_ca);
  const auto provider = std::make_shared<tls::InMemoryCertificateProvider>();
  ASSIGN_OR_RETURN(listener->watched_,
                   WatchedFiles::Start(files, [files, provider](const auto& contents) {
                     return Install(files, contents, *provider);
                   }));
  ASSIGN_OR_RETURN(auto settings, tls::TlsServerCredentialsOptions::Create(provider));
  if (mutual) {
    settings.set_root_certificate_provider(provider);
    settings.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  listener->credentials_ = tls::TlsServerCredentials(settings);
  return listener;
}

Listener::Listener(std::string address)
    : address_(std::move(address)), credentials_(grpc::InsecureServerCredentials()) {}

Listener::~Listener() = default;

absl::StatusOr<int> Listener::Start(const std::vector<Service>& services, Gate& gate,
                                    Counters& counters) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  // For a name with two addresses gRPC is content with either, so two servers could share it.
  builder.AddListeningPort(absl::StrReplaceAll(address_, {{"localhost:", "127.0.0.1:"}}),
                           credentials_, &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  SetLimits(builder);
  // Clients connect anew now and then, and so find new replicas. Their running calls go on.
  if (one_of_many_) builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, 120'000);
  GateReflection(builder, gate);
  for (const Service& service : services) {
    ASSIGN_OR_RETURN(services_.emplace_back(), NewGatedService(service, gate, counters));
    builder.RegisterService(services_.back().get());
  }
  server_ = builder.BuildAndStart();
  if (!server_ || port == 0) {
    server_.reset();
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", address_,
        ": the port is taken, or the address is not this machine's; give another with --listen"));
  }
  for (const Service& service : services) {
    server_->GetHealthCheckService()->SetServingStatus(service.name, true);
  }
  return port;
}

void Listener::Drain() {
  server_->GetHealthCheckService()->Shutdown();
  server_->Shutdown(std::chrono::system_clock::now() + kDrainTime);
  server_.reset();
}

}  // namespace noflip
