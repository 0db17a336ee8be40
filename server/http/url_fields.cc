#include "server/http/url_fields.h"

#include "absl/strings/numbers.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"

namespace noflip {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

absl::Status SetScalar(const FieldDescriptor& field, const std::string& value, Message& message) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  const auto wrong = [&](std::string_view kind) {
    return Refuse("`", field.name(), "` is ", Quoted(value), ", and must be ", kind);
  };
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_STRING:
      if (!IsValidUtf8(value)) return wrong("UTF-8");
      access.SetString(&message, &field, value);
      return absl::OkStatus();
    case FieldDescriptor::CPPTYPE_BOOL:
      if (value != "true" && value != "false") return wrong("true or false");
      access.SetBool(&message, &field, value == "true");
      return absl::OkStatus();
    case FieldDescriptor::CPPTYPE_INT32: {
      int32_t number = 0;
      if (!absl::SimpleAtoi(value, &number)) return wrong("a whole number");
      access.SetInt32(&message, &field, number);
      return absl::OkStatus();
    }
    case FieldDescriptor::CPPTYPE_DOUBLE: {
      double number = 0;
      if (!absl::SimpleAtod(value, &number)) return wrong("a number");
      access.SetDouble(&message, &field, number);
      return absl::OkStatus();
    }
    default:
      return Refuse("`", field.name(), "` belongs in the body, and not in the URL");
  }
}

}  // namespace

absl::Status SetUrlField(std::string_view name, const std::string& value, Message& request) {
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  const google::protobuf::Reflection& access = *request.GetReflection();
  const size_t dot = name.find('.');
  const FieldDescriptor* field = type.FindFieldByName(name.substr(0, dot));
  if (field == nullptr) field = type.FindFieldByCamelcaseName(name.substr(0, dot));
  if (field == nullptr || (dot != name.npos && field->message_type() == nullptr))
    return Refuse(type.name(), " has no field ", Quoted(name));
  if (field->is_repeated())
    return Refuse("`", field->name(), "` belongs in the body, and not in the URL");
  if (dot != name.npos)
    return SetUrlField(name.substr(dot + 1), value, *access.MutableMessage(&request, field));

  const google::protobuf::OneofDescriptor* choice = field->containing_oneof();
  const FieldDescriptor* given = choice != nullptr ? access.GetOneofFieldDescriptor(request, choice)
                                 : access.HasField(request, field) ? field
                                                                   : nullptr;
  if (given == nullptr) return SetScalar(*field, value, request);
  if (given != field) return Refuse("give either `", given->name(), "` or `", field->name(), "`");
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING &&
      access.GetString(request, field) == value)
    return absl::OkStatus();
  return Refuse("`", field->name(), "` is given twice; the URL has it as ", Quoted(value));
}

}  // namespace noflip
