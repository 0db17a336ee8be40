#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "google/protobuf/map.h"
#include "google/protobuf/message.h"
#include "google/protobuf/timestamp.pb.h"

namespace noflip {

class Catalog;

// Who asks for a write, and what tells a retry of it from a new one.
struct Call {
  std::string caller;
  std::string request_id;  // May be empty.
  std::string fingerprint;
  // If set, a release is committed only in a transaction in which this is OK.
  std::function<absl::Status(Catalog&)> guard;

  static absl::StatusOr<Call> Of(std::string caller, std::string request_id,
                                 const google::protobuf::Message& request);
};

google::protobuf::Timestamp Now();

// Bounds on what callers have the store keep.
absl::Status CheckModelName(std::string_view name);
absl::Status CheckNote(std::string_view field, std::string_view text);
absl::Status CheckTags(const google::protobuf::Map<std::string, std::string>& tags);

}  // namespace noflip
