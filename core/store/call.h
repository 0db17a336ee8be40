#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "google/protobuf/map.h"
#include "google/protobuf/message.h"
#include "google/protobuf/timestamp.pb.h"

namespace noflip {

class Catalog;

// Identifies the API call behind a write: who made it, and how to recognise a retry of it.
struct Call {
  std::string caller;
  std::string request_id;   // May be empty.
  std::string fingerprint;  // A hash of the request, to detect a request id used twice.
  // If this is set, it runs in the transaction that commits a release, and an error aborts that.
  std::function<absl::Status(Catalog&)> guard;

  static absl::StatusOr<Call> Of(std::string caller, std::string request_id,
                                 const google::protobuf::Message& request);
};

google::protobuf::Timestamp Now();

// These limit the form and size of the strings that callers can have stored.
absl::Status CheckModelName(std::string_view name);
absl::Status CheckNote(std::string_view field, std::string_view text);
absl::Status CheckTags(const google::protobuf::Map<std::string, std::string>& tags);

}  // namespace noflip
