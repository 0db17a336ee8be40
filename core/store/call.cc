#include "core/store/call.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/hash.h"
#include "core/base/printable.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/util/time_util.h"

namespace noflip {

absl::StatusOr<Call> Call::Of(std::string caller, std::string request_id,
                              const google::protobuf::Message& request) {
  if (request_id.size() > 256) {
    return absl::InvalidArgumentError("request_id is longer than 256 bytes");
  }
  std::string bytes(request.GetTypeName());
  {
    google::protobuf::io::StringOutputStream appender(&bytes);
    google::protobuf::io::CodedOutputStream stream(&appender);
    stream.SetSerializationDeterministic(true);
    if (!request.SerializeToCodedStream(&stream)) return absl::InternalError("unreadable request");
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
