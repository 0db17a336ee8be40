#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "server/auth/admission.h"
#include "server/handlers/rpc_context.h"

namespace google::protobuf {
class MethodDescriptor;
}  // namespace google::protobuf

namespace noflip {

// Is told of each call to a service, refused or not. `method` is a name such as "Retune".
using OnCallEnd = std::function<void(std::string_view method, absl::StatusCode, double seconds)>;

// What every transport does with a call: it finds the handler, admits the call before its request
// is read, and reports how it ended. The admission controller must outlive it. Thread-safe.
class Dispatcher {
 public:
  struct Method {
    std::string name;  // Such as "noflip.v1.ModelService/Retune".
    const google::protobuf::MethodDescriptor* descriptor;
    Handler handler;
  };

  static absl::StatusOr<Dispatcher> Create(const std::vector<Service>& services,
                                           AdmissionController& admission, OnCallEnd on_end);

  // Returns null if no service has the method.
  const Method* Find(std::string_view name) const;

  // Once the call is admitted, `handle` gives the method's handler the transport's RpcContext.
  absl::Status Serve(const Method& method, const CallerCredentials& credentials,
                     absl::FunctionRef<absl::Status(const AdmittedCall&)> handle) const;

 private:
  Dispatcher(AdmissionController& admission, OnCallEnd on_end)
      : admission_(&admission), on_end_(std::move(on_end)) {}

  AdmissionController* admission_;
  OnCallEnd on_end_;
  absl::flat_hash_map<std::string, Method> methods_;
};

}  // namespace noflip
