#include "core/base/wording.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/base/printable.h"

namespace noflip {

std::string Percent(double fraction) { return absl::StrFormat("%.2f%%", 100 * fraction); }

std::string Listed(std::span<const std::string> items, size_t most) {
  if (items.size() > most) {
    return absl::StrCat(absl::StrJoin(items.first(most), ", "), " and ", items.size() - most,
                        " more");
  }
  if (items.size() < 2) return absl::StrJoin(items, "");
  return absl::StrCat(absl::StrJoin(items.first(items.size() - 1), ", "), " and ", items.back());
}

std::string ListedQuoted(std::span<const std::string> items, size_t most) {
  std::vector<std::string> quoted(items.size());
  std::ranges::transform(items.first(std::min(most, items.size())), quoted.begin(), Quoted);
  return Listed(quoted, most);
}

std::string_view TruncateUtf8(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && (text[bytes] & 0xc0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

std::string Alternatives(std::span<const std::string> items) {
  if (items.size() < 2) return Listed(items);
  return absl::StrCat(absl::StrJoin(items.first(items.size() - 1), ", "), " or ", items.back());
}

}  // namespace noflip
