#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "server/auth/admission.h"
#include "server/grpc/call_threads.h"
#include "server/grpc/listener.h"

namespace noflip {

// Returns the function that serves a call to any of `services`: it finds the handler, admits the
// call before a request is read, checks each request's cost before parsing it, and tells `on_end`.
absl::StatusOr<CallThreads::Serve> NewGenericService(const std::vector<Service>& services,
                                                     AdmissionController& admission,
                                                     Listener::OnCallEnd on_end);

CallerCredentials CredentialsOf(const grpc::ServerContextBase& context);

}  // namespace noflip
