#pragma once

#include <grpcpp/support/status.h>

#include "absl/status/status.h"

namespace noflip {

// `status` as a caller receives it. Its reason and metadata become a google.rpc.ErrorInfo, and its
// message is cut to fit in the trailers.
grpc::Status ToGrpc(const absl::Status& status);

}  // namespace noflip
