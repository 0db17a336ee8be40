#include "client/rpc/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <cstdlib>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/address.h"
#include "core/base/error_info.h"
#include "noflip/wire/v1/error_details.pb.h"

namespace noflip::client {
namespace {

constexpr absl::Duration kConnectTimeout = absl::Seconds(4);

std::shared_ptr<grpc::Channel> OpenChannel(const Destination& to, const Credentials& given) {
  // gRPC would log each failed handshake, which our own error already reports. setenv is safe here,
  // since no other thread reads the environment yet.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
  grpc::ChannelArguments settings;
  settings.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  settings.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 200);
  settings.SetMaxReceiveMessageSize(256 << 20);
  // gRPC would send even calls to a loopback address through the proxy that http_proxy names.
  if (IsLoopback(to.address)) settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!to.server_name.empty()) settings.SetSslTargetNameOverride(to.server_name);
  const auto credentials =
      to.tls ? grpc::SslCredentials({given.authorities, given.key, given.certificate})
             : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel("dns:///" + to.address, credentials, settings);
}

// A channel tells why it cannot connect only through a call that fails.
grpc::Status Probe(const std::shared_ptr<grpc::Channel>& channel) {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + absl::Milliseconds(300)));
  const grpc::Slice empty;
  grpc::CompletionQueue queue;
  const auto call = grpc::GenericStub(channel).PrepareUnaryCall(
      &context, "/grpc.health.v1.Health/Check", grpc::ByteBuffer(&empty, 1), &queue);
  grpc::ByteBuffer reply;
  grpc::Status status;
  void* tag = &queue;
  bool ok = false;
  call->StartCall();
  call->Finish(&reply, &status, tag);
  queue.Next(&tag, &ok);
  return status;
}

absl::Status FromGrpc(const grpc::Status& status, const std::string& address) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  const std::string cause = status.error_message();
  if (wire::v1::Status rich; rich.ParseFromString(status.error_details())) {
    for (const wire::v1::Detail& detail : rich.details()) {
      const wire::v1::ErrorInfo& info = detail.value();
      if (info.domain() != "noflip") continue;  // A proxy may add details of its own.
      return WithErrorInfo({code, cause},
                           {info.reason(), {info.metadata().begin(), info.metadata().end()}});
    }
  }
  if (code == absl::StatusCode::kUnavailable || code == absl::StatusCode::kDeadlineExceeded) {
    return {code, absl::StrCat("the server at ", address, " did not finish the call (", cause,
                               "); if it was to change something, check whether it did")};
  }
  if (code == absl::StatusCode::kUnauthenticated) {
    return {code, cause + "; the CLI takes one from NOFLIP_TOKEN or --token-file"};
  }
  if (code == absl::StatusCode::kUnimplemented && (cause.empty() || cause == "Method not found!")) {
    return {code, absl::StrCat("the server at ", address,
                               " does not know this call; is it a noflip-server of this version?")};
  }
  return {code, cause};
}

}  // namespace

Connection::Connection(Destination destination, std::string caller)
    : destination_(std::move(destination)), caller_(std::move(caller)) {}

Connection::Source Connection::Once(std::string bytes) {
  return [left = std::optional(std::move(bytes))]() mutable {
    return std::exchange(left, std::nullopt);
  };
}

absl::Status Connection::Connect() {
  if (channel_ == nullptr) {
    ASSIGN_OR_RETURN(const Credentials credentials, ReadCredentials(destination_));
    token_ = credentials.token;
    channel_ = OpenChannel(destination_, credentials);
  }
  if (channel_->WaitForConnected(absl::ToChronoTime(absl::Now() + kConnectTimeout))) {
    return absl::OkStatus();
  }
  const grpc::Status probed = Probe(channel_);
  return probed.ok() ? absl::OkStatus() : ConnectionFailure(destination_, probed.error_message());
}

absl::Status Connection::Exchange(std::string_view method, const Source& source, const Sink& sink,
                                  absl::Duration limit) {
  RETURN_IF_ERROR(Connect());
  grpc::ClientContext context;
  context.AddMetadata("noflip-caller-bin", caller_);
  if (!token_.empty()) context.AddMetadata("authorization", "Bearer " + token_);
  context.set_deadline(absl::ToChronoTime(absl::Now() + limit));

  // The generic stub has no blocking form, so each step waits for its own event.
  grpc::CompletionQueue queue;
  void* tag = &queue;
  const auto succeeds = [&] {
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  const absl::Cleanup drain = [&] {
    queue.Shutdown();
    succeeds();
  };
  const std::string path = absl::StrCat("/noflip.v1.", method);
  const auto call = grpc::GenericStub(channel_).PrepareCall(&context, path, &queue);
  call->StartCall(tag);
  for (bool open = succeeds(); open;) {
    const std::optional<std::string> request = source();
    if (request) {
      const grpc::Slice slice(*request);
      call->Write(grpc::ByteBuffer(&slice, 1), tag);
    } else {
      call->WritesDone(tag);
    }
    open = succeeds() && request;
  }

  absl::Status taken;
  while (taken.ok()) {
    grpc::ByteBuffer reply;
    call->Read(&reply, tag);
    if (!succeeds()) break;
    grpc::Slice slice;
    taken = reply.DumpToSingleSlice(&slice).ok()
                ? sink({reinterpret_cast<const char*>(slice.begin()), slice.size()})
                : absl::InternalError("cannot read the server's reply");
  }
  if (!taken.ok()) context.TryCancel();
  grpc::Status status;
  call->Finish(&status, tag);
  succeeds();
  return taken.ok() ? FromGrpc(status, destination_.address) : taken;
}

}  // namespace noflip::client
