#include "server/http/browser_checks.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/base/address.h"
#include "core/base/printable.h"
#include "core/base/wording.h"

namespace noflip {
namespace {

bool IsLocalName(const std::string& host) {
  in6_addr parsed{};
  return host == "localhost" || host.ends_with(".localhost") ||
         inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

bool IsPrivateName(std::string_view host) {
  constexpr std::array kEndings = {".local", ".internal", ".svc"};
  return !absl::StrContains(host, '.') ||
         std::ranges::any_of(kEndings, [&](const char* ending) { return host.ends_with(ending); });
}

}  // namespace

absl::Status CheckHost(const IncomingRequest& request, HostNames allowed) {
  const std::optional<std::string> header = request.Header("host");
  if (!header || allowed == HostNames::kAny)
    return absl::OkStatus();  // A browser always sends one.
  const std::string host = absl::AsciiStrToLower(absl::StripSuffix(HostOf(*header), "."));
  if (IsLocalName(host) || (allowed == HostNames::kPrivate && IsPrivateName(host)))
    return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "this port asks for no token, so it does not answer to the name ", Quoted(host),
      ", which a web page could have pointed at it; call it by its IP address or as localhost"));
}

absl::Status CheckOrigin(const IncomingRequest& request) {
  bool ours = true;
  // This header stays true behind a proxy that changes Host, but browsers leave it out of plain
  // HTTP beyond loopback. "none" is an address that the user typed.
  if (const std::optional<std::string> site = request.Header("sec-fetch-site")) {
    ours = site == "same-origin" || site == "none";
  } else if (const std::optional<std::string> origin = request.Header("origin")) {
    ours = absl::EndsWithIgnoreCase(*origin, "://" + request.Header("host").value_or("?"));
  }
  if (ours) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "a page of another origin may not call this server; call it from that page's own server");
}

}  // namespace noflip
