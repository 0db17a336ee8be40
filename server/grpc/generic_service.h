#pragma once

#include "server/auth/dispatcher.h"
#include "server/grpc/call_threads.h"

namespace noflip {

// Returns the function that serves a gRPC call to any method that `dispatcher` has.
CallThreads::Serve NewGenericService(Dispatcher dispatcher);

CallerCredentials CredentialsOf(const grpc::ServerContextBase& context);

}  // namespace noflip
