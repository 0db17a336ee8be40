#pragma once

#include <optional>

#include "server/http/http_server.h"

namespace noflip {

// Returns the file of the console, or the OpenAPI document, that a request asks for, if any.
std::optional<HttpReply> StaticFile(const HttpRequest& request);

}  // namespace noflip
