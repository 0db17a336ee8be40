#include "server/http/openapi.h"

#include <nlohmann/json.hpp>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/version.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/descriptor.pb.h"
#include "server/http/embedded.h"
#include "server/http/routes.h"

namespace noflip {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using Json = nlohmann::ordered_json;

// What every call can answer in place of its reply. See ApiCodec::ErrorBody.
constexpr const char* kErrorSchema = R"({
  "type": "object",
  "properties": {"error": {"type": "object", "properties": {
    "code": {"type": "integer", "description": "The HTTP status."},
    "status": {"type": "string", "description": "The gRPC code, such as NOT_FOUND."},
    "message": {"type": "string"},
    "reason": {"type": "string", "description": "Names an error that has a way out, such as GATE."},
    "metadata": {"type": "object", "additionalProperties": {"type": "string"}}}}}})";

template <typename Element>
std::string CommentOf(const Element& element) {
  google::protobuf::SourceLocation location;
  element.GetSourceLocation(&location);
  std::string comment = absl::StrReplaceAll(location.leading_comments, {{"\n", " "}});
  absl::RemoveExtraAsciiWhitespace(&comment);
  return comment;
}

Json Described(Json schema, const std::string& description) {
  if (!description.empty()) schema["description"] = description;
  return schema;
}

Json JsonContent(const Json& schema) { return {{"application/json", {{"schema", schema}}}}; }

// Collects the schemas of the messages and enums that the document refers to.
class Schemas {
 public:
  Json Of(const Descriptor& type) {
    if (type.full_name() == "google.protobuf.Timestamp")
      return {{"type", "string"}, {"format", "date-time"}};
    if (type.full_name() == "google.protobuf.FieldMask") return {{"type", "string"}};
    if (type.full_name() == "google.protobuf.Empty") return {{"type", "object"}};
    const std::string name = NameOf(type);
    if (!all_.contains(name)) {
      all_[name] = nullptr;  // A message may contain itself.
      Json properties = Json::object();
      for (int i = 0; i < type.field_count(); ++i)
        properties[type.field(i)->name()] = Of(*type.field(i));
      all_[name] = Described({{"type", "object"}, {"properties", properties}}, CommentOf(type));
    }
    return Reference(name);
  }

  Json Of(const FieldDescriptor& field) {
    std::string comment = CommentOf(field);
    if (const auto* choice = field.real_containing_oneof()) {
      comment = absl::StrCat(comment, " At most one field of `", choice->name(), "` is set. ",
                             CommentOf(*choice));
      absl::RemoveExtraAsciiWhitespace(&comment);
    }
    if (field.is_map()) {
      return Described({{"type", "object"},
                        {"additionalProperties", OfValue(*field.message_type()->map_value())}},
                       comment);
    }
    return Described(
        field.is_repeated() ? Json{{"type", "array"}, {"items", OfValue(field)}} : OfValue(field),
        comment);
  }

  static Json Reference(const std::string& name) {
    return {{"$ref", "#/components/schemas/" + name}};
  }
  const std::map<std::string, Json>& all() const { return all_; }

 private:
  template <typename Type>
  static std::string NameOf(const Type& type) {
    return std::string(absl::StripPrefix(type.full_name(), "noflip.v1."));
  }

  Json Of(const google::protobuf::EnumDescriptor& type) {
    Json names = Json::array();
    std::string description = CommentOf(type);
    for (int i = 0; i < type.value_count(); ++i) {
      names.push_back(type.value(i)->name());
      if (const std::string comment = CommentOf(*type.value(i)); !comment.empty())
        absl::StrAppend(&description, "\n- `", type.value(i)->name(), "`: ", comment);
    }
    all_[NameOf(type)] = Described({{"type", "string"}, {"enum", names}}, description);
    return Reference(NameOf(type));
  }

  Json OfValue(const FieldDescriptor& field) {
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return Of(*field.message_type());
      case FieldDescriptor::CPPTYPE_ENUM:
        return Of(*field.enum_type());
      case FieldDescriptor::CPPTYPE_BOOL:
        return {{"type", "boolean"}};
      case FieldDescriptor::CPPTYPE_STRING:
        return {{"type", "string"}};
      case FieldDescriptor::CPPTYPE_DOUBLE:
      case FieldDescriptor::CPPTYPE_FLOAT:
        return {{"type", "number"}, {"format", field.cpp_type_name()}};
      case FieldDescriptor::CPPTYPE_INT64:
      case FieldDescriptor::CPPTYPE_UINT64:  // JSON's numbers cannot hold these.
        return {{"type", "string"}, {"format", field.cpp_type_name()}};
      default:
        return {{"type", "integer"}, {"format", field.cpp_type_name()}};
    }
  }

  std::map<std::string, Json> all_;
};

// OpenAPI takes two paths that differ only in the names of their fields for the same one.
std::string ParameterName(const std::string& field) {
  return field == "name" || field == "model.name" ? "model" : field;
}

void AddOperation(const Route& route, const google::protobuf::MethodDescriptor& method,
                  Schemas& schemas, Json& paths) {
  Json operation =
      Described({{"operationId", method.name()}, {"tags", Json::array({method.service()->name()})}},
                CommentOf(method));
  const PathFields in_path = MatchPath(route, route.path).value_or(PathFields());
  std::string path(route.path);
  for (const auto& [field, placeholder] : in_path) {
    const std::string name = ParameterName(field);
    absl::StrReplaceAll({{placeholder, "{" + name + "}"}}, &path);
    operation["parameters"].push_back(
        {{"name", name}, {"in", "path"}, {"required", true}, {"schema", {{"type", "string"}}}});
  }
  const Descriptor& request = *method.input_type();
  if (route.verb == "POST" || route.verb == "PATCH") {
    operation["requestBody"] = {{"required", true}, {"content", JsonContent(schemas.Of(request))}};
  } else {
    for (int i = 0; i < request.field_count(); ++i) {
      const FieldDescriptor& field = *request.field(i);
      if (in_path.contains(std::string(field.name()))) continue;
      operation["parameters"].push_back(
          {{"name", field.name()}, {"in", "query"}, {"schema", schemas.Of(field)}});
    }
  }
  operation["responses"] = {
      {"200",
       {{"description", "The reply."},
        {"content", JsonContent(schemas.Of(*method.output_type()))}}},
      {"default",
       {{"description", "An error."}, {"content", JsonContent(Schemas::Reference("Error"))}}}};
  paths[path][absl::AsciiStrToLower(route.verb)] = std::move(operation);
}

}  // namespace

std::string OpenApiDocument() {
  google::protobuf::FileDescriptorSet files;
  CHECK(files.ParseFromString(ApiDescriptors().at("api.pb")));
  google::protobuf::DescriptorPool pool;
  for (const google::protobuf::FileDescriptorProto& file : files.file())
    CHECK(pool.BuildFile(file));

  Json document = {
      {"openapi", "3.1.0"},
      {"info",
       {{"title", "noflip"},
        {"version", Version()},
        {"description",
         "Serves text models, trains their updates, and counts the answers that those break."}}},
      // The empty entry is for a server that has no tokens.
      {"security", Json::array({{{"token", Json::array()}}, Json::object()})}};
  Schemas schemas;
  for (const Route& route : ApiRoutes()) {
    const auto* method = pool.FindMethodByName(absl::StrReplaceAll(route.rpc, {{"/", "."}}));
    AddOperation(route, *method, schemas, document["paths"]);
  }
  Json& components = document["components"];
  components["securitySchemes"]["token"] = {{"type", "http"}, {"scheme", "bearer"}};
  components["schemas"] = schemas.all();
  components["schemas"]["Error"] = Json::parse(kErrorSchema);
  return document.dump(1) + '\n';
}

}  // namespace noflip
