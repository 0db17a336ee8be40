#pragma once

#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "server/auth/access_file.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace noflip {

// One admitted call, as its handler sees it. The transport implements and owns it, so that handlers
// know nothing of gRPC. It is valid until the handler returns.
class RpcContext {
 public:
  virtual ~RpcContext() = default;

  virtual const Grant& caller() const = 0;
  // Whether the caller has gone, or its deadline has passed. Any thread may ask.
  virtual bool Abandoned() const = 0;

  // Reads the next request, within the call's concurrency limits. Returns false once the caller has
  // sent all its requests. Only the handler's thread may read or write.
  virtual absl::StatusOr<bool> Read(google::protobuf::Message& request) = 0;
  virtual absl::Status Write(const google::protobuf::Message& reply) = 0;
};

using Handler = std::function<absl::Status(RpcContext&)>;

// The handlers of one service. Each method also needs its line in server/auth/method_rules.cc.
struct Service {
  std::string name;                         // Such as "noflip.v1.ModelService".
  std::map<std::string, Handler> handlers;  // By the method's name, such as "Retune".
};

}  // namespace noflip
