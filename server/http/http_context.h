#pragma once

#include <atomic>
#include <chrono>

#include "server/auth/admission.h"
#include "server/handlers/rpc_context.h"
#include "server/http/codec.h"
#include "server/http/routes.h"

namespace noflip {

// Gives a handler the one request of an admitted HTTP call, and keeps its one reply. The arguments
// must outlive it.
class HttpContext final : public RpcContext {
 public:
  using Clock = std::chrono::steady_clock;

  struct Exchange {
    const IncomingRequest& request;
    const PathFields& path_fields;
    Codec& codec;
    const std::atomic<bool>& cancelled;  // Set when the server will wait for its calls no longer.
    OutgoingReply& reply;
  };

  HttpContext(const AdmittedCall& admitted, const Exchange& exchange)
      : admitted_(admitted), exchange_(exchange) {}

  const Grant& caller() const override { return admitted_.caller; }
  bool Abandoned() const override;
  absl::StatusOr<bool> Read(google::protobuf::Message& request) override;
  absl::Status Write(const google::protobuf::Message& reply) override;

  // The HTTP status of an error that Read returned, where that says more than its code does.
  std::optional<int> error_status() const { return error_status_; }

 private:
  absl::Status CheckHeaders();
  absl::Status ReadBody(std::string& body);
  absl::Status TooLarge();

  const AdmittedCall& admitted_;
  const Exchange exchange_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point deadline_ = Clock::time_point::max();
  std::optional<int> error_status_;
};

}  // namespace noflip
