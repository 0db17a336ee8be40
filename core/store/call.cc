#include "core/store/call.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/hash.h"
#include "core/base/printable.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/util/time_util.h"
#include "noflip/v1/job_requests.pb.h"

namespace noflip {

namespace {

// A source's name is a path on the caller's machine, and a retry may run on another machine. So
// names are left out of the fingerprint.
void ClearSourceNames(google::protobuf::Message& request) {
  const google::protobuf::Reflection& reflection = *request.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(request, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    const google::protobuf::Descriptor* type = field->message_type();
    if (type != v1::RowSource::descriptor() && type != v1::ModelSource::descriptor()) continue;
    const int count = field->is_repeated() ? reflection.FieldSize(request, field) : 1;
    for (int i = 0; i < count; ++i) {
      google::protobuf::Message* source =
          field->is_repeated() ? reflection.MutableRepeatedMessage(&request, field, i)
                               : reflection.MutableMessage(&request, field);
      source->GetReflection()->ClearField(source, type->FindFieldByName("name"));
    }
  }
}

}  // namespace

absl::StatusOr<Call> Call::Of(std::string caller, std::string request_id,
                              const google::protobuf::Message& request) {
  if (request_id.size() > 256) {
    return absl::InvalidArgumentError("request_id is longer than 256 bytes");
  }
  if (request_id.empty()) return Call{std::move(caller)};
  const std::unique_ptr<google::protobuf::Message> nameless(request.New());
  nameless->CopyFrom(request);
  ClearSourceNames(*nameless);
  std::string bytes(request.GetTypeName());
  {
    google::protobuf::io::StringOutputStream appender(&bytes);
    google::protobuf::io::CodedOutputStream stream(&appender);
    stream.SetSerializationDeterministic(true);
    if (!nameless->SerializeToCodedStream(&stream))
      return absl::InternalError("unreadable request");
  }
  return Call{std::move(caller), std::move(request_id), Sha256Hex(bytes)};
}

google::protobuf::Timestamp Now() { return google::protobuf::util::TimeUtil::GetCurrentTime(); }

absl::Status CheckModelName(std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= 63 && absl::ascii_isalnum(name[0]) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quoted(name),
                   " cannot name a model: use up to 63 letters, digits, \"_\", \"-\" and \".\", "
                   "starting with a letter or digit"));
}

absl::Status CheckNote(std::string_view field, std::string_view text) {
  if (text.size() <= 2000) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(field, " is longer than 2,000 bytes"));
}

absl::Status CheckTags(const google::protobuf::Map<std::string, std::string>& tags) {
  if (tags.size() > 64) return absl::InvalidArgumentError("there are more than 64 tags");
  for (const auto& [key, value] : tags) {
    if (key.empty() || key.size() > 128 || value.size() > 1024) {
      return absl::InvalidArgumentError(absl::StrCat(
          "tag ", Quoted(key), ": a key has 1 to 128 bytes, and a value at most 1,024"));
    }
  }
  return absl::OkStatus();
}

}  // namespace noflip
