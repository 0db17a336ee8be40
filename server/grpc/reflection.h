#pragma once

#include <grpcpp/server_builder.h>

#include <vector>

#include "server/auth/admission.h"
#include "server/handlers/rpc_context.h"

namespace noflip {

// Puts gRPC's reflection service behind `admission`, and has it list `services`. A call that
// is not admitted is CANCELLED, because an interceptor cannot set a status.
void InterceptReflection(grpc::ServerBuilder& builder, const std::vector<Service>& services,
                         AdmissionController& admission);

}  // namespace noflip
