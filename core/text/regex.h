#pragma once

#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

struct pcre2_real_code_32;

namespace noflip {

// A compiled regular expression over code points. Thread-safe; copies share it.
class Regex {
 public:
  static absl::StatusOr<Regex> Compile(std::string_view pattern);
  static absl::StatusOr<Regex> Literal(std::string_view text);

  // Calls `found` with each match that is not empty, from left to right, while it returns true.
  // Returns whether it always did. A search that exceeds PCRE2's limits finds nothing more.
  bool ForEachMatch(std::u32string_view chars,
                    absl::FunctionRef<bool(size_t begin, size_t end)> found) const;

 private:
  static absl::StatusOr<Regex> CompileWith(std::string_view pattern, uint32_t options);

  std::shared_ptr<const pcre2_real_code_32> code_;
};

}  // namespace noflip
