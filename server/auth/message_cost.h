#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/statusor.h"

namespace google::protobuf {
class Descriptor;
}  // namespace google::protobuf

namespace noflip {

// Bounds what one call can make the server buffer. Anything larger is sent as a stream.
inline constexpr int kMaxMessageBytes = 16 << 20;

// Estimates the memory that serving `bytes` as a `type` takes, without parsing them: two bytes on
// the wire can become a hundred. Refuses more than 2,000,000 values, more than 32 levels of
// nesting, text that is not UTF-8, and what is no message at all. An error quotes none of the
// bytes.
absl::StatusOr<size_t> MessageCost(std::string_view bytes,
                                   const google::protobuf::Descriptor& type);

}  // namespace noflip
