#pragma once

#include <map>
#include <string>

#include "server/http/codec.h"

namespace noflip {

// The JSON of the Open Inference Protocol, with its extension for tensors as bytes after the JSON.
class OpenInferenceCodec final : public Codec {
 public:
  explicit OpenInferenceCodec(const IncomingRequest& request) : http_(request) {}

  // Triton's client names no type.
  bool Accepts(std::string_view media_type) const override {
    return media_type.empty() || media_type == kJsonType || media_type == kBytesType;
  }
  absl::Status Decode(std::string_view body, ConcurrencyLimiter::Permit& permit,
                      google::protobuf::Message& request) override;
  absl::StatusOr<OutgoingReply> Encode(const google::protobuf::Message& reply) const override;
  std::string ErrorBody(const absl::Status& error, int http_status) const override;

 private:
  static constexpr const char* kBytesType = "application/octet-stream";

  const IncomingRequest& http_;
  // Whether the request asked for its outputs as bytes: in general, and for each one that says.
  bool binary_outputs_ = false;
  std::map<std::string, bool> binary_output_;
};

}  // namespace noflip
