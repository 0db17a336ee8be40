#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "google/protobuf/message.h"

namespace noflip {

// Sets a field that a URL's path or query gives. `name` may lead into a message, as "model.name"
// does. It is an error if the request already has another value there.
absl::Status SetUrlField(std::string_view name, const std::string& value,
                         google::protobuf::Message& request);

}  // namespace noflip
