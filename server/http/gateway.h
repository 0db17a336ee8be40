#pragma once

#include <atomic>

#include "server/auth/dispatcher.h"
#include "server/http/browser_checks.h"
#include "server/http/codec.h"
#include "server/http/http_server.h"
#include "server/http/routes.h"

namespace noflip {

// Answers the HTTP port: the API and the Open Inference Protocol by the same handlers as gRPC, and
// the console and the OpenAPI document, which need no token. Thread-safe.
class Gateway {
 public:
  Gateway(Dispatcher dispatcher, HostNames hosts)
      : dispatcher_(std::move(dispatcher)), hosts_(hosts) {}

  OutgoingReply Handle(const IncomingRequest& request) const;

  // Tells every running call that its caller has gone.
  void CancelCalls() { cancelled_ = true; }

 private:
  OutgoingReply Find(std::span<const Route> routes, const IncomingRequest& request,
                     Codec& codec) const;
  OutgoingReply Call(const Route& route, const PathFields& fields, const IncomingRequest& request,
                     Codec& codec) const;

  const Dispatcher dispatcher_;
  const HostNames hosts_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace noflip
