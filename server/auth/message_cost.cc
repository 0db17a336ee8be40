#include "server/auth/message_cost.h"

#include "core/base/printable.h"
#include "core/base/status.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/io/coded_stream.h"

namespace noflip {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::io::CodedInputStream;

// A field's tag is its number, followed by three bits for one of these types. See
// https://protobuf.dev/programming-guides/encoding.
enum WireType { kVarint, kFixed64, kLengthDelimited, kStartGroup, kEndGroup, kFixed32 };
constexpr int kWireTypeBits = 3;

// A parsed string or submessage takes about this much besides its content.
constexpr size_t kBytesOfValue = 64;
// With this many values, one request takes half of a ConcurrencyLimiter's memory.
constexpr size_t kMaxValues = 2'000'000;
// The API's messages nest far less deeply, and each level takes stack space.
constexpr int kMaxNesting = 32;
// A request's content is held as bytes, as the parsed message, and as what the handler makes of it.
constexpr size_t kCopies = 3;

absl::Status Malformed() {
  return absl::InvalidArgumentError(
      "the request is not this call's message; generate the client from noflip's protos");
}

bool SkipNumber(CodedInputStream& stream, uint32_t wire_type) {
  if (wire_type == kFixed64) return stream.Skip(sizeof(uint64_t));
  if (wire_type == kFixed32) return stream.Skip(sizeof(uint32_t));
  uint64_t ignored = 0;
  return wire_type == kVarint && stream.ReadVarint64(&ignored);
}

absl::Status Count(std::string_view bytes, const Descriptor& type, int depth, size_t& values);

absl::Status CountContent(std::string_view bytes, const FieldDescriptor& field, int depth,
                          size_t& values) {
  if (field.message_type() != nullptr)
    return Count(bytes, *field.message_type(), depth + 1, values);
  // In a packed field, each byte can become a 64-bit number.
  if (field.is_packable()) values += bytes.size() * sizeof(int64_t) / kBytesOfValue;
  if (field.type() != FieldDescriptor::TYPE_STRING || IsValidUtf8(bytes)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field.containing_type()->name(), ".", field.name(),
                   " is not valid UTF-8; decode the text from its own encoding first"));
}

absl::Status Count(std::string_view bytes, const Descriptor& type, int depth, size_t& values) {
  CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
  int groups = 0;  // The API has no groups, but protobuf would keep them as unknown fields.
  while (stream.CurrentPosition() < std::ssize(bytes)) {
    if (depth + groups > kMaxNesting) {
      return absl::InvalidArgumentError("the request is nested more than 32 levels deep");
    }
    if (++values > kMaxValues) {
      return absl::InvalidArgumentError(
          "the request has more than 2,000,000 values; send it in parts, or with UploadRows");
    }
    const uint32_t tag = stream.ReadTag();
    const int number = static_cast<int>(tag >> kWireTypeBits);
    const uint32_t wire_type = tag % (1 << kWireTypeBits);
    if (number == 0) return Malformed();
    if (wire_type == kStartGroup || wire_type == kEndGroup) {
      groups += wire_type == kStartGroup ? 1 : -1;
      if (groups < 0) return Malformed();
    } else if (wire_type != kLengthDelimited) {
      if (!SkipNumber(stream, wire_type)) return Malformed();
    } else {
      int size = 0;
      if (!stream.ReadVarintSizeAsInt(&size) || !stream.Skip(size)) return Malformed();
      const FieldDescriptor* field = type.FindFieldByNumber(number);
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
