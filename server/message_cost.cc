#include "server/message_cost.h"

#include "core/base/printable.h"
#include "core/base/status.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"

namespace noflip {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::io::CodedInputStream;
using Wire = google::protobuf::internal::WireFormatLite;

constexpr size_t kMostValues = 2'000'000;
constexpr int kMostDepth = 32;
constexpr size_t kBytesOfValue = 64;
constexpr size_t kCopies = 3;  // The parsed message, and what its call makes of it.

absl::Status Malformed() {
  return absl::InvalidArgumentError(
      "the request is not this call's message; generate the client from noflip's protos");
}

absl::Status Count(std::string_view bytes, const Descriptor& type, int depth, size_t& values);

absl::Status CountContent(std::string_view bytes, const FieldDescriptor& field, int depth,
                          size_t& values) {
  if (field.message_type() != nullptr)
    return Count(bytes, *field.message_type(), depth + 1, values);
  if (field.is_packable()) values += bytes.size() * sizeof(int64_t) / kBytesOfValue;
  if (field.type() != FieldDescriptor::TYPE_STRING || IsValidUtf8(bytes)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field.containing_type()->name(), ".", field.name(),
                   " is not valid UTF-8; decode the text from its own encoding first"));
}

absl::Status Count(std::string_view bytes, const Descriptor& type, int depth, size_t& values) {
  CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
  int groups = 0;  // No message here has one, but protobuf keeps them as unknown fields.
  while (stream.CurrentPosition() < std::ssize(bytes)) {
    if (depth + groups > kMostDepth) {
      return absl::InvalidArgumentError("the request is nested more than 32 levels deep");
    }
    if (++values > kMostValues) {
      return absl::InvalidArgumentError(
          "the request has more than 2,000,000 values; send it in parts, or with UploadRows");
    }
    const uint32_t tag = stream.ReadTag();
    const Wire::WireType form = Wire::GetTagWireType(tag);
    if (form == Wire::WIRETYPE_START_GROUP || form == Wire::WIRETYPE_END_GROUP) {
      groups += form == Wire::WIRETYPE_START_GROUP ? 1 : -1;
      if (groups < 0) return Malformed();
    } else if (form != Wire::WIRETYPE_LENGTH_DELIMITED) {
      if (!Wire::SkipField(&stream, tag)) return Malformed();
    } else {
      int size = 0;
      if (!stream.ReadVarintSizeAsInt(&size) || !stream.Skip(size)) return Malformed();
      const FieldDescriptor* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
      if (field == nullptr || groups > 0) continue;
      RETURN_IF_ERROR(
          CountContent(bytes.substr(stream.CurrentPosition() - size, size), *field, depth, values));
    }
  }
  return groups == 0 ? absl::OkStatus() : Malformed();
}

}  // namespace

absl::StatusOr<size_t> MessageCost(std::string_view bytes, const Descriptor& type) {
  size_t values = 0;
  RETURN_IF_ERROR(Count(bytes, type, 1, values));
  return kCopies * bytes.size() + kBytesOfValue * values;
}

}  // namespace noflip
