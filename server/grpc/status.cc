#include "server/grpc/status.h"

#include "core/base/error_info.h"
#include "noflip/wire/v1/error_details.pb.h"

namespace noflip {
namespace {

// Clients take 8 KiB of trailers. The message is sent percent-encoded, which may triple it, and
// again among the details, which base64 grows by a third. So 1,800 bytes of it may take 7,800, and
// three bytes of metadata take nearly as much as one of the message.
constexpr size_t kMaxStatusMessageBytes = 1800;
// Larger metadata would crowd out the message, and is left out.
constexpr size_t kMaxErrorInfoBytes = 3000;

}  // namespace

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  const auto code = static_cast<grpc::StatusCode>(status.code());
  const ErrorInfo info = ErrorInfoOf(status);
  if (info.reason.empty()) return {code, MessageWithin(status, kMaxStatusMessageBytes)};

  wire::v1::Status details;
  wire::v1::Detail& detail = *details.add_details();
  detail.set_type_url("type.googleapis.com/google.rpc.ErrorInfo");
  wire::v1::ErrorInfo& sent = *detail.mutable_value();
  sent.set_reason(info.reason);
  sent.set_domain("noflip");
  sent.mutable_metadata()->insert(info.metadata.begin(), info.metadata.end());
  if (sent.ByteSizeLong() > kMaxErrorInfoBytes) sent.clear_metadata();
  details.set_code(status.raw_code());
  details.set_message(MessageWithin(status, kMaxStatusMessageBytes - detail.ByteSizeLong() / 3));
  return {code, details.message(), details.SerializeAsString()};
}

}  // namespace noflip
