#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>

#include <memory>
#include <string_view>

#include "core/jobs/runner.h"
#include "core/traffic/traffic.h"
#include "server/counters.h"

// What the three services' handlers share. They translate, and decide nothing.
namespace noflip {

struct Backend {
  Runtime& runtime;
  Traffic& traffic;
  JobRunner& jobs;
  Counters& counters;

  // Runs a call's work, counts it, and gives its status in gRPC's terms.
  grpc::Status Handle(std::string_view method, absl::FunctionRef<absl::Status()> work) const;

  // The same, for work that returns the reply.
  template <typename Reply, typename Work>
  grpc::Status Handle(std::string_view method, Reply* reply, const Work& work) const {
    return Handle(method, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(*reply, absl::StatusOr<Reply>(work()));
      return absl::OkStatus();
    });
  }
};

// The metadata's `noflip-caller-bin` or `noflip-caller`, or else the peer's address.
std::string CallerOf(const grpc::ServerContext& context);

template <typename Request>
absl::StatusOr<Call> CallOf(const grpc::ServerContext& context, const Request& request) {
  return Call::Of(CallerOf(context), request.request_id(), request);
}

std::unique_ptr<grpc::Service> NewInferenceService(Backend backend);
std::unique_ptr<grpc::Service> NewModelService(Backend backend);
std::unique_ptr<grpc::Service> NewJobService(Backend backend);

}  // namespace noflip
