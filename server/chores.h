#pragma once

#include "absl/status/status.h"
#include "server/options.h"

// What noflip-server does besides serving. Each prints its result on stdout.
namespace noflip {

// These three give DATA_LOSS after they have listed any faults.
absl::Status Verify(const ServerOptions& options);
absl::Status BackUp(const ServerOptions& options);
absl::Status Move(const ServerOptions& options);

absl::Status PrintNewToken(const ServerOptions& options);

// Asks /healthz on the metrics address, which takes no credentials whatever gRPC does.
absl::Status CheckHealth(const ServerOptions& options);

}  // namespace noflip
