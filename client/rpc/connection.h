#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/rpc/destination.h"
#include "core/base/status.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace noflip::client {

// A method of the API, such as "ModelService/GetModel", with its messages.
template <typename Request, typename Reply>
struct Rpc {
  std::string_view name;
};

// The connection to one server, which opens on the first call. Each call waits four seconds for a
// server that is starting, and is then UNAVAILABLE. An error keeps the reason and metadata that the
// server gave it. Not thread-safe.
class Connection {
 public:
  Connection(Destination destination, std::string caller);

  template <typename Request, typename Reply>
  absl::StatusOr<Reply> Call(const Rpc<Request, Reply>& rpc, const Request& request) {
    Reply reply;
    RETURN_IF_ERROR(
        Exchange(rpc.name, Once(request.SerializeAsString()), Into(reply), absl::Minutes(10)));
    return reply;
  }

  // Streams what `next` fills in, until it returns false.
  template <typename Request, typename Reply, typename Next>
  absl::StatusOr<Reply> Send(const Rpc<Request, Reply>& rpc, Next next) {
    const auto source = [&]() -> std::optional<std::string> {
      Request request;
      return next(request) ? std::optional(request.SerializeAsString()) : std::nullopt;
    };
    Reply reply;
    RETURN_IF_ERROR(Exchange(rpc.name, source, Into(reply), absl::InfiniteDuration()));
    return reply;
  }

  // Passes each reply of a stream to `take`. If `take` fails, the call is cancelled and its error
  // is returned.
  template <typename Request, typename Reply, typename Take>
  absl::Status Receive(const Rpc<Request, Reply>& rpc, const Request& request, Take take,
                       absl::Duration limit = absl::InfiniteDuration()) {
    const auto sink = [&](std::string_view bytes) {
      Reply reply;
      RETURN_IF_ERROR(Into(reply)(bytes));
      return take(reply);
    };
    return Exchange(rpc.name, Once(request.SerializeAsString()), sink, limit);
  }

 private:
  using Source = std::function<std::optional<std::string>()>;
  using Sink = std::function<absl::Status(std::string_view)>;

  static Source Once(std::string bytes);

  template <typename Reply>
  static Sink Into(Reply& reply) {
    return [&reply](std::string_view bytes) {
      return reply.ParseFromString(bytes) ? absl::OkStatus()
                                          : absl::InternalError("cannot read the server's reply");
    };
  }

  absl::Status Connect();
  // Sends every request, then reads every reply.
  absl::Status Exchange(std::string_view method, const Source& source, const Sink& sink,
                        absl::Duration limit);

  Destination destination_;
  std::string caller_;
  std::string token_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace noflip::client
