#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/data/row_format.h"

namespace noflip {

struct JsonMember {
  std::string key;         // Empty in an array.
  std::string_view value;  // The value's JSON source, which is never empty.
};
using JsonMembers = std::vector<JsonMember>;

// Splits JSON into its values without building a tree, and leaves strings and numbers to the JSON
// library. That way each value has a line number, rows can be counted without storing them, and an
// unused value may be Python's NaN. All views point into the text. The text and the format must
// outlive this object.
class JsonText {
 public:
  using Visitor = absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)>;

  JsonText(std::string_view text, const RowFormat& format)
      : format_(format), counted_(text.data()) {}

  int LineOf(std::string_view part);
  absl::Status Invalid(std::string_view at);

  // Skips what may stand between values: spaces, commas and the byte order marks of joined files.
  static void SkipGap(std::string_view& rest);
  // Consumes the value that `rest` starts with.
  absl::StatusOr<std::string_view> TakeValue(std::string_view& rest);
  // Consumes the array or object that `rest` starts with, and visits each member. Keys keep their
  // quotes.
  absl::Status TakeMembers(std::string_view& rest, Visitor visit);

  // Returns the members of an array or an object. Any other value has none.
  absl::StatusOr<JsonMembers> Members(std::string_view value);
  // Returns a string, a number or a boolean as text. Null and NaN give an empty string.
  absl::StatusOr<std::string> Scalar(std::string_view value);

 private:
  const RowFormat& format_;
  const char* counted_;  // The position up to which `line_` has been counted.
  int line_ = 1;
};

inline bool IsJsonArray(std::string_view value) { return value.starts_with('['); }
inline bool IsJsonObject(std::string_view value) { return value.starts_with('{'); }
inline bool IsJsonScalar(std::string_view value) {
  return !IsJsonArray(value) && !IsJsonObject(value);
}

// Returns an empty view if no member has that key.
std::string_view ValueOf(const JsonMembers& members, std::string_view key);

}  // namespace noflip
