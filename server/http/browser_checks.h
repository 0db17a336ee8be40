#pragma once

#include "absl/status/status.h"
#include "server/http/http_server.h"

// A page of another site can make its visitor's browser call this server. These checks refuse such
// calls with PERMISSION_DENIED, and let the console and all other programs through.
namespace noflip {

// The names by which a server may be called. A site can point a name of its own at any address, and
// its pages are then of the server's origin. Where a token or a certificate is needed, that gains
// it nothing.
enum class HostNames {
  kLocal,    // IP addresses and localhost.
  kPrivate,  // Also those that public DNS cannot give, such as a container's or a service's.
  kAny,
};

absl::Status CheckHost(const IncomingRequest& request, HostNames allowed);

// Refuses a request that a browser says comes from another origin.
absl::Status CheckOrigin(const IncomingRequest& request);

}  // namespace noflip
