#pragma once

#include <optional>

#include "server/http/http_server.h"

namespace noflip {

// Returns the file of the console, or the OpenAPI document, that a request asks for, if any.
std::optional<OutgoingReply> StaticFile(const IncomingRequest& request);

}  // namespace noflip
