#include "core/store/paging.h"

#include <algorithm>

#include "absl/strings/numbers.h"

namespace noflip {

absl::StatusOr<Page> Page::From(int size, std::string_view token) {
  if (size < 0) return absl::InvalidArgumentError("page_size is negative");
  Page page{.size = size == 0 ? kDefaultSize : std::min(size, kMaxSize)};
  if (token.empty()) return page;
  int64_t position = 0;
  if (!absl::SimpleAtoi(token, &position) || position < 0) {
    return absl::InvalidArgumentError("page_token is not one that an earlier page gave");
  }
  page.position = position;
  return page;
}

}  // namespace noflip
