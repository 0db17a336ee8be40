#pragma once

#include <gmock/gmock.h>

#include "core/base/status.h"

#define ASSERT_OK(...) ASSERT_EQ(::noflip::StatusOf(__VA_ARGS__), absl::OkStatus())
#define EXPECT_OK(...) EXPECT_EQ(::noflip::StatusOf(__VA_ARGS__), absl::OkStatus())

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a declaration.
#define NOFLIP_ASSERT_OK_AND_ASSIGN(result, target, ...) \
  auto result = (__VA_ARGS__);                           \
  ASSERT_TRUE(result.ok()) << result.status();           \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSERT_OK_AND_ASSIGN(target, ...) \
  NOFLIP_ASSERT_OK_AND_ASSIGN(NOFLIP_PASTE(noflip_result_, __LINE__), target, __VA_ARGS__)

namespace noflip {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches a Status or StatusOr with this code, whose message contains `words`.
MATCHER_P2(Fails, code, words, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status;
  return status.code() == code && status.message().find(words) != std::string_view::npos;
}

}  // namespace noflip
