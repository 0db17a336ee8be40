#include "server/rpc.h"

#include <chrono>

#include "absl/strings/str_replace.h"
#include "core/base/printable.h"
#include "core/base/refusal.h"
#include "core/base/wording.h"
#include "noflip/wire/v1/error_details.pb.h"

namespace noflip {
namespace {

// A status travels in headers, escaped, and clients take 8 KiB of those.
constexpr size_t kMostMessageBytes = 1900;

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  const std::string whole =
      IsValidUtf8(status.message()) ? std::string(status.message()) : Printable(status.message());
  const std::string message(Cut(whole, kMostMessageBytes));
  std::string details;
  if (const std::string reason = RefusalReason(status); !reason.empty()) {
    wire::v1::Status rich;
    rich.set_code(status.raw_code());
    rich.set_message(message);
    wire::v1::Detail& detail = *rich.add_details();
    detail.set_type_url("type.googleapis.com/google.rpc.ErrorInfo");
    detail.mutable_value()->set_reason(reason);
    detail.mutable_value()->set_domain("noflip");
    details = rich.SerializeAsString();
  }
  return {static_cast<grpc::StatusCode>(status.code()), message, details};
}

}  // namespace

grpc::Status Backend::Handle(std::string_view method,
                             absl::FunctionRef<absl::Status()> work) const {
  const auto start = std::chrono::steady_clock::now();
  const absl::Status status = CatchExceptions(work);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  counters.OnCall(method, status.code(), took.count());
  return ToGrpc(status);
}

std::string CallerOf(const grpc::ServerContext& context) {
  for (const char* key : {"noflip-caller-bin", "noflip-caller"}) {
    const auto found = context.client_metadata().find(key);
    if (found == context.client_metadata().end() || found->second.empty()) continue;
    return std::string(Cut(Printable({found->second.data(), found->second.size()}), 200));
  }
  const std::string peer = context.peer();  // Such as "ipv4:10.0.0.7:51234".
  const size_t host = peer.find(':') + 1;
  return absl::StrReplaceAll(peer.substr(host, peer.rfind(':') - host), {{"%5B", ""}, {"%5D", ""}});
}

}  // namespace noflip
