#pragma once

#include "server/http/codec.h"

namespace noflip {

// Protobuf's JSON form. Replies are written as the CLI's --json writes them.
class ApiCodec final : public Codec {
 public:
  bool Accepts(std::string_view media_type) const override { return media_type == kJsonType; }
  absl::Status Decode(std::string_view body, ConcurrencyLimiter::Permit& permit,
                      google::protobuf::Message& request) override;
  absl::StatusOr<OutgoingReply> Encode(const google::protobuf::Message& reply) const override;
  std::string ErrorBody(const absl::Status& error, int http_status) const override;
};

}  // namespace noflip
