#pragma once

#include <exception>
#include <new>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define RETURN_IF_ERROR(expression)                                                           \
  do {                                                                                        \
    if (absl::Status noflip_status = (expression); !noflip_status.ok()) return noflip_status; \
  } while (false)

#define NOFLIP_PASTE_(a, b) a##b
#define NOFLIP_PASTE(a, b) NOFLIP_PASTE_(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a declaration.
#define NOFLIP_ASSIGN_OR_RETURN(result, target, ...)   \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

// Expands to several statements, so it needs braces under an `if` or a loop.
#define ASSIGN_OR_RETURN(target, ...) \
  NOFLIP_ASSIGN_OR_RETURN(NOFLIP_PASTE(noflip_result_, __LINE__), target, __VA_ARGS__)

namespace noflip {

// INVALID_ARGUMENT, with the parts joined as its message.
template <typename... Parts>
absl::Status Refuse(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// `status` with "thing: " before its message. It keeps its reason, and OK stays OK.
inline absl::Status About(std::string_view thing, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status about(status.code(), absl::StrCat(thing, ": ", status.message()));
  status.ForEachPayload(
      [&](std::string_view name, const absl::Cord& value) { about.SetPayload(name, value); });
  return about;
}

// Calls `work`, which returns a Status or StatusOr, and turns what a library throws into an error.
template <typename Work>
auto CatchExceptions(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    const std::string_view what = error.what();  // LibTorch puts a backtrace after the first line.
    const std::string_view cause = what.substr(0, what.find('\n'));
    if (cause.find("out of memory") != cause.npos || cause.find("allocate memory") != cause.npos) {
      return absl::ResourceExhaustedError(cause);
    }
    return absl::InternalError(cause);
  }
}

}  // namespace noflip
