#pragma once

#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "server/access_file.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace noflip {

// One call that the gate has let in, as its handler sees it.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual const Grant& caller() const = 0;
  // Whether the caller has gone, or its deadline has passed. Any thread may ask.
  virtual bool Abandoned() const = 0;

  // Reads the next request, within the limits of the call's lane. False if the caller has sent all.
  virtual absl::StatusOr<bool> Read(google::protobuf::Message& request) = 0;
  virtual absl::Status Write(const google::protobuf::Message& reply) = 0;
};

using Handler = std::function<absl::Status(Exchange&)>;

// Such as "noflip.v1.ModelService", with "Retune". Each method also needs its line in rules.cc.
struct Service {
  std::string name;
  std::map<std::string, Handler> handlers;
};

}  // namespace noflip
