#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace noflip {

// Parses a JSON object. Deep nesting is refused, since copying or printing it would overflow the
// stack.
inline absl::StatusOr<nlohmann::json> ParseShallowObject(std::string_view text) {
  constexpr int kMaxDepth = 32;
  bool too_deep = false;
  const auto keep = [&too_deep](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    too_deep |= depth > kMaxDepth;
    return !too_deep;
  };
  nlohmann::json object = nlohmann::json::parse(text, keep, /*allow_exceptions=*/false);
  if (too_deep) return absl::InvalidArgumentError("its JSON is nested too deeply");
  if (!object.is_object()) {
    return absl::InvalidArgumentError("malformed or truncated JSON; copy or fetch it again");
  }
  return object;
}

// Returns a field without copying it, or null if it is missing or `object` is not an object.
inline const nlohmann::json& FieldOf(const nlohmann::json& object, std::string_view key) {
  static const nlohmann::json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

// Whether Python treats the value as true: it is not null, false, zero or empty.
inline bool IsTruthy(const nlohmann::json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number()) return value.get<double>() != 0;
  return value.is_string() ? !value.get_ref<const std::string&>().empty() : !value.empty();
}

}  // namespace noflip
