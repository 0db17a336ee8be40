#include "client/rpc/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "client/cli/parameter.h"
#include "core/base/printable.h"
#include "core/base/refusal.h"
#include "noflip/wire/v1/error_details.pb.h"

namespace noflip::client {
namespace {

constexpr absl::Duration kConnectPatience = absl::Seconds(4);

bool IsHostAndPort(std::string_view address) {
  const size_t colon = address.rfind(':');
  int port = 0;
  return colon != address.npos && colon > 0 && !absl::StrContains(address, '/') &&
         absl::SimpleAtoi(address.substr(colon + 1), &port) && port > 0 && port < 65536;
}

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address) {
  grpc::ChannelArguments settings;
  settings.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  settings.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 200);
  settings.SetMaxReceiveMessageSize(256 << 20);
  // gRPC would send even these to the proxy that http_proxy names.
  if (address.starts_with("127.") || address.starts_with("localhost:") ||
      address.starts_with("[::1]:")) {
    settings.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  }
  return grpc::CreateCustomChannel("dns:///" + address, grpc::InsecureChannelCredentials(),
                                   settings);
}

absl::Status Translate(const grpc::Status& status, const std::string& address) {
  wire::v1::Status details;
  if (details.ParseFromString(status.error_details())) {
    for (const wire::v1::Detail& detail : details.details()) {
      const std::string& reason = detail.value().reason();
      if (reason == kGateRefusal || reason == kStaleRefusal || reason == kPinsRefusal) {
        return Refusal(reason, status.error_message());
      }
    }
  }
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  const std::string cause = status.error_message();
  if (code == absl::StatusCode::kUnavailable || code == absl::StatusCode::kDeadlineExceeded) {
    return {code, absl::StrCat("the server at ", address, " did not finish the call (", cause,
                               "); if it was to change something, check whether it did")};
  }
  if (code == absl::StatusCode::kUnimplemented && (cause.empty() || cause == "Method not found!")) {
    return {code, absl::StrCat("the server at ", address,
                               " does not know this call; is it a noflip-server of this version?")};
  }
  return {code, cause};
}

}  // namespace

Connection::Connection(std::string address, std::string caller)
    : address_(std::move(address)), caller_(std::move(caller)) {}

Connection::Source Connection::Once(std::string bytes) {
  return [left = std::optional(std::move(bytes))]() mutable {
    return std::exchange(left, std::nullopt);
  };
}

absl::Status Connection::Connect() {
  if (!IsHostAndPort(address_)) {
    return UsageError(
        absl::StrCat("--server must be HOST:PORT, such as 127.0.0.1:8470, not ", Quoted(address_)));
  }
  if (channel_ == nullptr) channel_ = OpenChannel(address_);
  if (channel_->WaitForConnected(absl::ToChronoTime(absl::Now() + kConnectPatience))) {
    return absl::OkStatus();
  }
  return absl::UnavailableError(absl::StrCat(
      "no server answers at ", address_,
      "; start one with `noflip-server --data DIR`, or name another with --server HOST:PORT"));
}

absl::Status Connection::Exchange(std::string_view method, const Source& source, const Sink& sink,
                                  absl::Duration limit) {
  RETURN_IF_ERROR(Connect());
  grpc::ClientContext context;
  context.AddMetadata("noflip-caller-bin", caller_);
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
  return taken.ok() ? Translate(status, address_) : taken;
}

}  // namespace noflip::client
