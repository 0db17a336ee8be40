#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "google/protobuf/message.h"
#include "server/auth/concurrency_limiter.h"
#include "server/http/http_server.h"

namespace noflip {

// How one protocol writes the messages of a call in HTTP. Each call has its own.
class Codec {
 public:
  virtual ~Codec() = default;

  // `media_type` is in lower case and has no parameters. It is empty if the request names none.
  virtual bool Accepts(std::string_view media_type) const = 0;
  // `body` is not empty. This reserves the memory that the request will take before it parses it.
  virtual absl::Status Decode(std::string_view body, ConcurrencyLimiter::Permit& permit,
                              google::protobuf::Message& request) = 0;
  virtual absl::StatusOr<OutgoingReply> Encode(const google::protobuf::Message& reply) const = 0;
  virtual std::string ErrorBody(const absl::Status& error, int http_status) const = 0;
};

inline constexpr const char* kJsonType = "application/json";

}  // namespace noflip
