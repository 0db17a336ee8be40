#pragma once

#include <string>

namespace noflip {

// Returns the API's OpenAPI 3.1 document as JSON. It is made from the routes and the protos, with
// their comments.
std::string OpenApiDocument();

}  // namespace noflip
