#include "server/gated_service.h"

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/server_interceptor.h>

#include <chrono>
#include <list>

#include "absl/log/log.h"
#include "absl/strings/str_replace.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "server/grpc/status.h"
#include "server/grpc_exchange.h"
#include "server/rules.h"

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

Visitor VisitorOf(const grpc::ServerContextBase& context) {
  Visitor visitor{.authorization = Metadata(context, "authorization"),
                  .claimed_name = ClaimedName(context)};
  const std::shared_ptr<const grpc::AuthContext> peer = context.auth_context();
  visitor.certified = peer && !peer->FindPropertyValues("x509_pem_cert").empty();
  for (const char* property :
       {"x509_common_name", "x509_subject_alternative_name", "x509_subject"}) {
    if (!peer) break;
    for (const grpc::string_ref& name : peer->FindPropertyValues(property)) {
      if (!name.empty()) visitor.certificate_names.emplace_back(name.data(), name.size());
    }
  }
  return visitor;
}

// On the wire every call is a stream both ways, so each is served as one.
class GatedService final : public grpc::Service {
 public:
  GatedService(Gate& gate, Counters& counters) : gate_(gate), counters_(counters) {}

  void Add(const google::protobuf::MethodDescriptor& method, Handler handler) {
    const Route& route =
        routes_.emplace_back(absl::StrCat("/", method.service()->full_name(), "/", method.name()),
                             &method, std::move(handler));
    const auto serve = [&route](GatedService* self, grpc::ServerContext* context,
                                GrpcExchange::Stream* stream) {
      return self->Serve(route, *context, *stream);
    };
    using Bytes = grpc::ByteBuffer;
    AddMethod(new grpc::internal::RpcServiceMethod(
        route.path.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING,
        new grpc::internal::BidiStreamingHandler<GatedService, Bytes, Bytes>(serve, this)));
  }

 private:
  struct Route {
    std::string path;
    const google::protobuf::MethodDescriptor* method;
    Handler handler;
  };

  grpc::Status Serve(const Route& route, grpc::ServerContext& context,
                     GrpcExchange::Stream& stream) {
    const auto start = std::chrono::steady_clock::now();
    const std::string_view name = std::string_view(route.path).substr(1);
    const absl::Status status = CatchExceptions([&]() -> absl::Status {
      ASSIGN_OR_RETURN(const Pass pass, gate_.Admit(name, VisitorOf(context)));
      GrpcExchange exchange(*route.method, pass, context, stream);
      RETURN_IF_ERROR(route.handler(exchange));
      // What only an admin may do leaves no record of its own.
      LOG_IF(INFO, RuleOf(name)->role == Role::kAdmin)
          << route.method->name() << " by " << Quoted(pass.caller.name);
      return absl::OkStatus();
    });
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    counters_.OnCall(route.method->name(), status.code(), took.count());
    return ToGrpc(status);
  }

  Gate& gate_;
  Counters& counters_;
  std::list<Route> routes_;
};

namespace hooks = grpc::experimental;

class ReflectionCall final : public hooks::Interceptor {
 public:
  ReflectionCall(Gate& gate, hooks::ServerRpcInfo& call) : gate_(gate), call_(call) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            hooks::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
      pass_ = gate_.Admit(call_.method() + 1, VisitorOf(*call_.server_context()));
      if (!pass_.ok()) call_.server_context()->TryCancel();
    }
    batch->Proceed();
  }

 private:
  Gate& gate_;
  hooks::ServerRpcInfo& call_;
  absl::StatusOr<Pass> pass_;
};

class ReflectionCalls final : public hooks::ServerInterceptorFactoryInterface {
 public:
  explicit ReflectionCalls(Gate& gate) : gate_(gate) {}

  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* call) override {
    if (!absl::NullSafeStringView(call->method()).starts_with("/grpc.reflection.")) return nullptr;
    return new ReflectionCall(gate_, *call);
  }

 private:
  Gate& gate_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<grpc::Service>> NewGatedService(const Service& service, Gate& gate,
                                                               Counters& counters) {
  auto gated = std::make_unique<GatedService>(gate, counters);
  for (const auto& [name, handler] : service.handlers) {
    const std::string full_name = absl::StrCat(service.name, ".", name);
    const auto* method =
        google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(full_name);
    if (method == nullptr) return absl::InternalError("the protos have no " + full_name);
    gated->Add(*method, handler);
  }
  return gated;
}

void GateReflection(grpc::ServerBuilder& builder, Gate& gate) {
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<ReflectionCalls>(gate));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

}  // namespace noflip
