#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/counters.h"
#include "server/exchange.h"
#include "server/gate.h"

namespace grpc {
class ServerBuilder;
class Service;
}  // namespace grpc

namespace noflip {

// Serves `service` over gRPC, each call through `gate`, and counts the calls. Unlike a generated
// service it lets a call in before it reads the request, so a refused one costs no memory.
absl::StatusOr<std::unique_ptr<grpc::Service>> NewGatedService(const Service& service, Gate& gate,
                                                               Counters& counters);

// Puts gRPC's own reflection service behind `gate` too. A call that it refuses is CANCELLED.
void GateReflection(grpc::ServerBuilder& builder, Gate& gate);

}  // namespace noflip
