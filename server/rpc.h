#pragma once

#include "core/jobs/runner.h"
#include "core/traffic/traffic.h"
#include "google/protobuf/empty.pb.h"
#include "server/exchange.h"

// What the services' handlers share. They translate, and decide nothing.
namespace noflip {

struct Backend {
  Runtime& runtime;
  Traffic& traffic;
  JobRunner& jobs;
};

// Writes a call's one reply. A plain status stands for an Empty.
template <typename Reply>
absl::Status Respond(Exchange& exchange, const absl::StatusOr<Reply>& reply) {
  return reply.ok() ? exchange.Write(*reply) : reply.status();
}
inline absl::Status Respond(Exchange& exchange, const absl::Status& status) {
  return status.ok() ? exchange.Write(google::protobuf::Empty()) : status;
}

// For a call with one request: `work(request, exchange)` writes the replies.
template <typename Request, typename Work>
Handler Streaming(const Work& work) {
  return [work](Exchange& exchange) -> absl::Status {
    Request request;
    ASSIGN_OR_RETURN(const bool sent, exchange.Read(request));
    return sent ? work(request, exchange) : absl::InvalidArgumentError("the call has no request");
  };
}

// `work(request)` returns the reply.
template <typename Request, typename Work>
Handler Unary(const Work& work) {
  return Streaming<Request>([work](const Request& request, Exchange& exchange) {
    return Respond(exchange, work(request));
  });
}

inline Traffic::Asker AskerOf(const Exchange& exchange) {
  const Grant& caller = exchange.caller();
  return {.may_preview = caller.previews,
          .may_see_unreleased = caller.unreleased || caller.role != Role::kPredict,
          .abandoned = [&exchange] { return exchange.Abandoned(); }};
}

template <typename Request>
absl::StatusOr<Call> CallOf(const Exchange& exchange, const Request& request) {
  const Grant& caller = exchange.caller();
  ASSIGN_OR_RETURN(Call call, Call::Of(caller.name, request.request_id(), request));
  // Or an application could take the id that a pipeline is about to use.
  if (caller.role == Role::kPredict && !call.request_id.empty()) {
    call.request_id = absl::StrCat(caller.name, "/", call.request_id);
  }
  return call;
}

// For a request with a `request_id`: `work(call, request)` returns the reply.
template <typename Request, typename Work>
Handler Writing(const Work& work) {
  return Streaming<Request>([work](const Request& request, Exchange& exchange) -> absl::Status {
    ASSIGN_OR_RETURN(const Call call, CallOf(exchange, request));
    return Respond(exchange, work(call, request));
  });
}

Service InferenceService(Backend backend);
Service OpenInferenceService(Backend backend);
Service ModelService(Backend backend);
Service JobService(Backend backend);

}  // namespace noflip
