#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"

namespace noflip {

// The checks that can say no to a release. Callers tell these from failures by their reason.
inline constexpr std::string_view kGateRefusal = "GATE";
inline constexpr std::string_view kStaleRefusal = "STALE";
inline constexpr std::string_view kPinsRefusal = "PINS";
inline constexpr std::string_view kBarrierRefusal = "BARRIER";
inline constexpr std::string_view kUnconfirmedRefusal = "UNCONFIRMED";

inline constexpr std::string_view kRefusalPayload = "noflip/refusal";

inline absl::Status Refusal(std::string_view reason, std::string_view message) {
  absl::Status status = absl::FailedPreconditionError(message);
  status.SetPayload(kRefusalPayload, absl::Cord(reason));
  return status;
}

// Empty unless `status` came from Refusal.
inline std::string RefusalReason(const absl::Status& status) {
  return std::string(status.GetPayload(kRefusalPayload).value_or(absl::Cord()));
}

}  // namespace noflip
