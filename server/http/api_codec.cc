#include "server/http/api_codec.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/error_info.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/util/type_resolver_util.h"
#include "noflip/v1/model.pb.h"
#include "server/auth/message_cost.h"

namespace noflip {
namespace {

constexpr std::string_view kTypePrefix = "type.googleapis.com";
// Protobuf's message quotes a wrong value, which may be megabytes long.
constexpr size_t kMaxCauseBytes = 500;

// JSON becomes the wire form first, so that MessageCost bounds it as it does a gRPC request.
absl::StatusOr<std::string> ToWire(std::string_view json,
                                   const google::protobuf::Descriptor& type) {
  static google::protobuf::util::TypeResolver* const resolver =
      google::protobuf::util::NewTypeResolverForDescriptorPool(
          kTypePrefix, google::protobuf::DescriptorPool::generated_pool());
  google::protobuf::json::ParseOptions options;
  options.allow_legacy_nonconformant_behavior = false;  // It would read a null among texts as "".
  std::string wire;
  const absl::Status status = google::protobuf::json::JsonToBinaryString(
      resolver, absl::StrCat(kTypePrefix, "/", type.full_name()), json, &wire, options);
  if (status.ok()) return wire;
  std::string cause = absl::StrReplaceAll(Printable(TruncateUtf8(status.message(), kMaxCauseBytes)),
                                          {{absl::StrCat(kTypePrefix, "/"), ""}});
  absl::RemoveExtraAsciiWhitespace(&cause);
  return Refuse("the body is no ", type.name(), ": ", cause);
}

// A parsed message cannot tell a setting of 0 from one that was left out, but its JSON can. The
// settings are the fields of a Model between its name and `release`.
void MaskGivenSettings(std::string_view json, v1::UpdateModelRequest& request) {
  if (!request.update_mask().paths().empty()) return;
  const auto body = nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  const google::protobuf::Descriptor& model = *v1::Model::descriptor();
  for (int i = 1; i < model.FindFieldByName("release")->index(); ++i) {
    const google::protobuf::FieldDescriptor& field = *model.field(i);
    if (body.contains("model") &&
        (body["model"].contains(field.name()) || body["model"].contains(field.json_name())))
      request.mutable_update_mask()->add_paths(field.name());
  }
}

}  // namespace

absl::Status ApiCodec::Decode(std::string_view body, ConcurrencyLimiter::Permit& permit,
                              google::protobuf::Message& request) {
  if (!IsValidUtf8(body)) return Refuse("the body is not UTF-8, as JSON must be");
  // Windows' tools put a byte order mark before a file's JSON.
  absl::ConsumePrefix(&body, "\xEF\xBB\xBF");
  ASSIGN_OR_RETURN(const std::string wire, ToWire(body, *request.GetDescriptor()));
  ASSIGN_OR_RETURN(const size_t cost, MessageCost(wire, *request.GetDescriptor()));
  RETURN_IF_ERROR(permit.ReserveMemory(body.size() + cost));
  if (!request.ParseFromString(wire))
    return Refuse("the body is no ", request.GetDescriptor()->name());
  if (auto* change = google::protobuf::DynamicCastMessage<v1::UpdateModelRequest>(&request))
    MaskGivenSettings(body, *change);
  return absl::OkStatus();
}

absl::StatusOr<OutgoingReply> ApiCodec::Encode(const google::protobuf::Message& reply) const {
  google::protobuf::json::PrintOptions options;
  options.always_print_fields_with_no_presence = true;
  options.preserve_proto_field_names = true;
  OutgoingReply http{.content_type = kJsonType};
  RETURN_IF_ERROR(google::protobuf::json::MessageToJsonString(reply, &http.body, options));
  http.body += '\n';
  return http;
}

std::string ApiCodec::ErrorBody(const absl::Status& error, int http_status) const {
  const ErrorInfo info = ErrorInfoOf(error);
  const nlohmann::ordered_json details = {{"code", http_status},
                                          {"status", absl::StatusCodeToString(error.code())},
                                          {"message", error.message()},
                                          {"reason", info.reason},
                                          {"metadata", info.metadata}};
  return nlohmann::ordered_json{{"error", details}}.dump(-1, ' ', false,
                                                         nlohmann::json::error_handler_t::replace) +
         '\n';
}

}  // namespace noflip
