#include "server/grpc/generic_service.h"

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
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

CallThreads::Serve NewGenericService(Dispatcher dispatcher) {
  return [dispatcher = std::move(dispatcher)](ServerCall& call) {
    const Dispatcher::Method* method =
        dispatcher.Find(absl::StripPrefix(call.context().method(), "/"));
    if (method == nullptr) return grpc::Status(grpc::StatusCode::UNIMPLEMENTED, "");
    return ToGrpc(
        dispatcher.Serve(*method, CredentialsOf(call.context()), [&](const AdmittedCall& admitted) {
          GrpcContext rpc(*method->descriptor, admitted, call);
          return method->handler(rpc);
        }));
  };
}

}  // namespace noflip
