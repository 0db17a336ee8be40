#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"

// An error that has a way out is a cause followed by advice. The advice names fields and RPCs of
// the API. The status also carries a reason and metadata, as google.rpc.ErrorInfo does, so that a
// client can put advice in its own terms in that place.
namespace noflip {

// A kind of error. core/base/reasons.h lists those that the server returns.
struct ErrorReason {
  std::string_view name;  // In UPPER_SNAKE_CASE. It is part of the API.
  // May be empty, and may have the placeholders of `Placeholders`.
  std::string_view advice = {};
  // Tells apart errors that share a name. It is sent as the metadata "case".
  std::string_view subcase = {};
};

using ErrorMetadata = std::map<std::string, std::string>;

struct ErrorInfo {
  std::string reason;  // Empty if the error has none.
  ErrorMetadata metadata;

  // The text that the message ends with, if it has advice.
  std::string_view advice() const { return Value("advice"); }
  std::string_view subcase() const { return Value("case"); }
  std::string_view Value(const std::string& key) const;
};

// The error `cause`, with the advice of `reason` after its message.
absl::Status WithReason(const absl::Status& cause, const ErrorReason& reason,
                        ErrorMetadata metadata = {});

// Attaches `info` and leaves the message alone, for an error that was received or stored.
absl::Status WithErrorInfo(absl::Status status, const ErrorInfo& info);
ErrorInfo ErrorInfoOf(const absl::Status& status);

// The replacements that fill in advice: {key} is the value as a shell word, and "{key}" is the
// value as `Quoted` writes it.
std::map<std::string, std::string> Placeholders(const ErrorMetadata& metadata);

// The message without its advice.
std::string_view CauseOf(const absl::Status& status);

// The message with `advice` in place of its own.
std::string MessageWithAdvice(const absl::Status& status, std::string_view advice);

// The message as valid UTF-8 of at most `max_bytes`. The cause is cut, so that the advice survives.
std::string MessageWithin(const absl::Status& status, size_t max_bytes);

}  // namespace noflip
