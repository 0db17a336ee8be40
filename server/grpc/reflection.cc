#include "server/grpc/reflection.h"

#include <grpcpp/support/server_interceptor.h>

#include "google/protobuf/unknown_field_set.h"
#include "server/grpc/generic_service.h"

namespace noflip {
namespace {

namespace hooks = grpc::experimental;
using google::protobuf::UnknownFieldSet;

// Field numbers of the reflection protocol, whose generated classes gRPC does not install.
constexpr int kListServicesField = 6;  // ServerReflectionResponse.list_services_response
constexpr int kServiceField = 1;       // ListServiceResponse.service
constexpr int kServiceNameField = 1;   // ServiceResponse.name

// Encodes a message that has only this field. Such encodings can be concatenated.
std::string EncodeField(int number, std::string_view content) {
  UnknownFieldSet fields;
  fields.AddLengthDelimited(number, content);
  std::string bytes;
  fields.SerializeToString(&bytes);
  return bytes;
}

// gRPC lists only the services that have registered methods, and the generic service has none. So
// if `reply` is a list of services, this adds those in `encoded_services`.
void AddToServiceList(std::string_view encoded_services, grpc::ByteBuffer& reply) {
  grpc::Slice whole;
  UnknownFieldSet fields;
  if (!reply.DumpToSingleSlice(&whole).ok() ||
      !fields.ParseFromArray(whole.begin(), static_cast<int>(whole.size()))) {
    return;
  }
  for (int i = 0; i < fields.field_count(); ++i) {
    google::protobuf::UnknownField& list = *fields.mutable_field(i);
    if (list.number() != kListServicesField) continue;
    list.set_length_delimited(absl::StrCat(encoded_services, list.length_delimited()));
    std::string bytes;
    fields.SerializeToString(&bytes);
    const grpc::Slice slice(bytes);
    reply = grpc::ByteBuffer(&slice, 1);
  }
}

struct ReflectionInterceptorFactory final : hooks::ServerInterceptorFactoryInterface {
  explicit ReflectionInterceptorFactory(AdmissionController& admission) : admission(admission) {}

  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* call) override;

  AdmissionController& admission;
  std::string encoded_services;
};

class ReflectionInterceptor final : public hooks::Interceptor {
 public:
  ReflectionInterceptor(const ReflectionInterceptorFactory& factory, hooks::ServerRpcInfo& call)
      : factory_(factory), call_(call) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    using enum hooks::InterceptionHookPoints;
    if (batch->QueryInterceptionHookPoint(POST_RECV_INITIAL_METADATA)) {
      admitted_ =
          factory_.admission.Admit(call_.method() + 1, CredentialsOf(*call_.server_context()));
      if (!admitted_.ok()) call_.server_context()->TryCancel();
    }
    if (batch->QueryInterceptionHookPoint(PRE_SEND_MESSAGE)) {
      AddToServiceList(factory_.encoded_services, *batch->GetSerializedSendMessage());
    }
    batch->Proceed();
  }

 private:
  const ReflectionInterceptorFactory& factory_;
  hooks::ServerRpcInfo& call_;
  absl::StatusOr<AdmittedCall> admitted_;
};

hooks::Interceptor* ReflectionInterceptorFactory::CreateServerInterceptor(
    hooks::ServerRpcInfo* call) {
  if (!absl::NullSafeStringView(call->method()).starts_with("/grpc.reflection.")) return nullptr;
  return new ReflectionInterceptor(*this, *call);
}

}  // namespace

void InterceptReflection(grpc::ServerBuilder& builder, const std::vector<Service>& services,
                         AdmissionController& admission) {
  auto factory = std::make_unique<ReflectionInterceptorFactory>(admission);
  for (const Service& service : services) {
    factory->encoded_services +=
        EncodeField(kServiceField, EncodeField(kServiceNameField, service.name));
  }
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::move(factory));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

}  // namespace noflip
