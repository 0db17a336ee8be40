#include "server/grpc/generic_service.h"

#include <chrono>

#include "absl/container/flat_hash_map.h"
#include "absl/log/log.h"
#include "absl/strings/str_replace.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "server/auth/method_rules.h"
#include "server/grpc/grpc_context.h"
#include "server/grpc/status.h"

namespace noflip {
namespace {

std::optional<std::string> Metadata(const grpc::ServerContextBase& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  if (found == context.client_metadata().end()) return std::nullopt;
  return std::string(found->second.data(), found->second.size());
}

std::string ClaimedName(const grpc::ServerContextBase& context) {
  for (const char* key : {"noflip-caller-bin", "noflip-caller"}) {
    if (std::string name = Metadata(context, key).value_or(""); !name.empty()) return name;
  }
  const std::string peer = context.peer();  // Such as "ipv4:10.0.0.7:51234".
  const size_t host = peer.find(':') + 1;
  return absl::StrReplaceAll(peer.substr(host, peer.rfind(':') - host), {{"%5B", ""}, {"%5D", ""}});
}

struct Route {
  const google::protobuf::MethodDescriptor* method;
  Handler handler;
};

// `name` is such as "noflip.v1.ModelService/Retune".
absl::Status AdmitAndHandle(std::string_view name, const Route& route,
                            AdmissionController& admission, ServerCall& call) {
  ASSIGN_OR_RETURN(const AdmittedCall admitted,
                   admission.Admit(name, CredentialsOf(call.context())));
  GrpcContext rpc(*route.method, admitted, call);
  RETURN_IF_ERROR(route.handler(rpc));
  // An admin's calls leave no record in a model's history, so the log names who made them.
  LOG_IF(INFO, FindMethodRule(name)->role == Role::kAdmin)
      << route.method->name() << " by " << Quoted(admitted.caller.name);
  return absl::OkStatus();
}

}  // namespace

CallerCredentials CredentialsOf(const grpc::ServerContextBase& context) {
  CallerCredentials credentials{.authorization = Metadata(context, "authorization"),
                                .claimed_name = ClaimedName(context)};
  const std::shared_ptr<const grpc::AuthContext> peer = context.auth_context();
  if (!peer) return credentials;
  credentials.has_certificate = !peer->FindPropertyValues("x509_pem_cert").empty();
  for (const char* property :
       {"x509_common_name", "x509_subject_alternative_name", "x509_subject"}) {
    for (const grpc::string_ref& name : peer->FindPropertyValues(property)) {
      if (!name.empty()) credentials.certificate_names.emplace_back(name.data(), name.size());
    }
  }
  return credentials;
}

absl::StatusOr<CallThreads::Serve> NewGenericService(const std::vector<Service>& services,
                                                     AdmissionController& admission,
                                                     Listener::OnCallEnd on_end) {
  absl::flat_hash_map<std::string, Route> routes;  // By the call's path.
  for (const Service& service : services) {
    for (const auto& [name, handler] : service.handlers) {
      const std::string full_name = absl::StrCat(service.name, ".", name);
      const auto* method =
          google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(full_name);
      if (method == nullptr) return absl::InternalError("the protos have no " + full_name);
      routes[absl::StrCat("/", service.name, "/", name)] = {method, handler};
    }
  }
  return [routes = std::move(routes), &admission, on_end = std::move(on_end)](ServerCall& call) {
    const auto start = std::chrono::steady_clock::now();
    const std::string_view path = call.context().method();
    const auto found = routes.find(path);
    if (found == routes.end()) return grpc::Status(grpc::StatusCode::UNIMPLEMENTED, "");
    const Route& route = found->second;
    const absl::Status status =
        CatchExceptions([&] { return AdmitAndHandle(path.substr(1), route, admission, call); });
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    on_end(route.method->name(), status.code(), took.count());
    return ToGrpc(status);
  };
}

}  // namespace noflip
