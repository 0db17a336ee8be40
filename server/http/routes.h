#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace noflip {

// Where an RPC is on the HTTP port.
struct Route {
  std::string_view verb;
  std::string_view path;  // Each {name} in it is a field of the request.
  std::string_view rpc;   // Such as "noflip.v1.ModelService/Retune".
};

// Every unary RPC of noflip.v1.
std::span<const Route> ApiRoutes();
// The REST form of the Open Inference Protocol.
std::span<const Route> OpenInferenceRoutes();

using PathFields = std::map<std::string, std::string>;

// Returns the fields in `path`, or nothing if it is not the route's.
std::optional<PathFields> MatchPath(const Route& route, std::string_view path);

}  // namespace noflip
