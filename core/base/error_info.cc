#include "core/base/error_info.h"

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/printable.h"
#include "core/base/wording.h"

namespace noflip {
namespace {

constexpr std::string_view kReasonPayload = "noflip/reason";
constexpr std::string_view kMetadataPayloadPrefix = "noflip/metadata/";

// `advice` after the punctuation that joins it to a cause.
std::string AfterCause(std::string_view advice) {
  if (advice.empty()) return "";
  if (advice.starts_with("or ")) return absl::StrCat(", ", advice);
  return absl::StrCat(absl::ascii_isupper(advice.front()) ? ". " : "; ", advice);
}

}  // namespace

std::string_view ErrorInfo::Value(const std::string& key) const {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::string_view() : found->second;
}

absl::Status WithReason(const absl::Status& cause, const ErrorReason& reason,
                        ErrorMetadata metadata) {
  const std::string advice = absl::StrReplaceAll(reason.advice, Placeholders(metadata));
  if (!advice.empty()) metadata["advice"] = advice;
  if (!reason.subcase.empty()) metadata["case"] = reason.subcase;
  return WithErrorInfo({cause.code(), absl::StrCat(cause.message(), AfterCause(advice))},
                       {std::string(reason.name), std::move(metadata)});
}

absl::Status WithErrorInfo(absl::Status status, const ErrorInfo& info) {
  if (info.reason.empty()) return status;
  status.SetPayload(kReasonPayload, absl::Cord(info.reason));
  for (const auto& [key, value] : info.metadata) {
    status.SetPayload(absl::StrCat(kMetadataPayloadPrefix, key), absl::Cord(value));
  }
  return status;
}

ErrorInfo ErrorInfoOf(const absl::Status& status) {
  ErrorInfo info;
  status.ForEachPayload([&](std::string_view name, const absl::Cord& value) {
    if (name == kReasonPayload) info.reason = std::string(value);
    if (absl::ConsumePrefix(&name, kMetadataPayloadPrefix)) info.metadata.emplace(name, value);
  });
  return info;
}

std::map<std::string, std::string> Placeholders(const ErrorMetadata& metadata) {
  std::map<std::string, std::string> replacements;
  for (const auto& [key, value] : metadata) {
    replacements[absl::StrCat("{", key, "}")] = ShellQuote(value);
    replacements[absl::StrCat("\"{", key, "}\"")] = Quoted(value);
  }
  return replacements;
}

std::string_view CauseOf(const absl::Status& status) {
  return absl::StripSuffix(status.message(), AfterCause(ErrorInfoOf(status).advice()));
}

std::string MessageWithAdvice(const absl::Status& status, std::string_view advice) {
  return absl::StrCat(CauseOf(status), AfterCause(advice));
}

std::string MessageWithin(const absl::Status& status, size_t max_bytes) {
  const std::string_view cause = CauseOf(status);
  const std::string_view advice = TruncateUtf8(status.message().substr(cause.size()), max_bytes);
  const std::string valid = IsValidUtf8(cause) ? std::string(cause) : Printable(cause);
  return absl::StrCat(TruncateUtf8(valid, max_bytes - advice.size()), advice);
}

}  // namespace noflip
