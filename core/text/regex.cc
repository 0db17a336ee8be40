#include "core/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 32
#include <pcre2.h>

#include <new>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/text/text.h"

namespace noflip {

absl::StatusOr<Regex> Regex::Compile(std::string_view pattern) {
  return CompileWith(pattern, PCRE2_UCP | PCRE2_MULTILINE);
}

absl::StatusOr<Regex> Regex::Literal(std::string_view text) {
  return CompileWith(text, PCRE2_LITERAL);
}

absl::StatusOr<Regex> Regex::CompileWith(std::string_view pattern, uint32_t options) {
  const std::u32string chars = DecodeUtf8(pattern);
  int error = 0;
  PCRE2_SIZE place = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(chars.data()), chars.size(),
                                   options | PCRE2_UTF, &error, &place, nullptr);
  if (code == nullptr) {
    return Refuse("the pattern ", Quoted(pattern), " is malformed at character ", place);
  }
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // Where this fails, matching interprets.
  Regex regex;
  regex.code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
  return regex;
}

bool Regex::ForEachMatch(std::u32string_view chars,
                         absl::FunctionRef<bool(size_t, size_t)> found) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!match) throw std::bad_alloc();
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
  for (size_t at = 0; at < chars.size(); at = bounds[1]) {
    const int result =
        pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(chars.data()), chars.size(), at,
                    PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (result < 0 || bounds[0] < at || bounds[1] <= bounds[0]) break;
    if (!found(bounds[0], bounds[1])) return false;
  }
  return true;
}

}  // namespace noflip
