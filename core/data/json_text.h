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
  std::string_view value;  // As the text spells it, so never empty.
};
using JsonMembers = std::vector<JsonMember>;

// Cuts JSON into its values without building a tree, and leaves strings and numbers to the JSON
// library. So each value has a line, rows are counted in no memory, and a value that is not read
// may be Python's NaN. All views are parts of the text, which must outlive this, as must the
// format.
class JsonText {
 public:
  using Visitor = absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)>;

  JsonText(std::string_view text, const RowFormat& format)
      : format_(format), counted_(text.data()) {}

  int LineOf(std::string_view part);
  absl::Status Invalid(std::string_view at);

  // Skips what may stand between values: spaces, commas and the byte order marks of joined files.
  static void SkipGap(std::string_view& rest);
  // Takes the value that `rest` starts with.
  absl::StatusOr<std::string_view> TakeValue(std::string_view& rest);
  // Takes the array or object that `rest` starts with, a member at a time. Keys keep their quotes.
  absl::Status TakeMembers(std::string_view& rest, Visitor visit);

  // Those of an array or an object. Any other value has none.
  absl::StatusOr<JsonMembers> Members(std::string_view value);
  // A string, a number or a truth value as text. Null and NaN are empty.
  absl::StatusOr<std::string> Scalar(std::string_view value);

 private:
  const RowFormat& format_;
  const char* counted_;  // The place that is on `line_`.
  int line_ = 1;
};

inline bool IsJsonArray(std::string_view value) { return value.starts_with('['); }
inline bool IsJsonObject(std::string_view value) { return value.starts_with('{'); }
inline bool IsJsonScalar(std::string_view value) {
  return !IsJsonArray(value) && !IsJsonObject(value);
}

// Empty where no member has that key.
std::string_view ValueOf(const JsonMembers& members, std::string_view key);

}  // namespace noflip
