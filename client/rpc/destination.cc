#include "client/rpc/destination.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cli/parameter.h"
#include "core/base/address.h"
#include "core/base/credentials.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace noflip::client {
namespace {

absl::StatusOr<std::string> ReadToken(const Destination& destination) {
  std::string text = destination.token;
  if (!destination.token_file.empty()) {
    absl::StatusOr<std::string> read = ReadCredentialFile(destination.token_file);
    if (!read.ok() && destination.token_file.starts_with(kTokenPrefix)) {
      return UsageError("--token-file takes a file's name; put a token itself in NOFLIP_TOKEN");
    }
    RETURN_IF_ERROR(About("--token-file", read.status()));
    text = *std::move(read);
  } else if (text.empty()) {
    return text;
  }
  std::string token(absl::StripAsciiWhitespace(text));
  if (token.empty() || token.size() > 1024 || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return UsageError(absl::StrCat(destination.token_file.empty() ? "NOFLIP_TOKEN" : "--token-file",
                                   " must hold one token alone, as `noflip-server tokens add` "
                                   "prints it"));
  }
  if (!destination.tls && !destination.insecure_token && !IsLoopback(destination.address)) {
    return UsageError(absl::StrCat("the token would travel to ", Printable(destination.address),
                                   " in the clear; pass --tls, or --insecure-token if something "
                                   "else protects the way there"));
  }
  return token;
}

}  // namespace

absl::StatusOr<Credentials> ReadCredentials(const Destination& destination) {
  if (PortOf(destination.address).value_or(0) == 0) {
    return UsageError(absl::StrCat("--server must be HOST:PORT, such as 127.0.0.1:8470, not ",
                                   Quoted(destination.address)));
  }
  if (destination.certificate_file.empty() != destination.key_file.empty()) {
    return UsageError("give both --client-cert and --client-key, or neither");
  }
  Credentials read;
  ASSIGN_OR_RETURN(read.token, ReadToken(destination));
  if (!destination.ca_file.empty()) {
    ASSIGN_OR_RETURN(read.authorities, ReadCredentialFile(destination.ca_file));
    RETURN_IF_ERROR(About(destination.ca_file, CheckCertificates(read.authorities)));
  }
  if (!destination.certificate_file.empty()) {
    ASSIGN_OR_RETURN(read.certificate, ReadCredentialFile(destination.certificate_file));
    ASSIGN_OR_RETURN(read.key, ReadCredentialFile(destination.key_file));
    RETURN_IF_ERROR(About(destination.certificate_file, CheckCertificates(read.certificate)));
    RETURN_IF_ERROR(About(destination.key_file, CheckPrivateKey(read.key, read.certificate)));
  }
  return read;
}

absl::Status ConnectionFailure(const Destination& destination, const std::string& cause) {
  const auto says = [&](std::string_view words) {
    return absl::StrContainsIgnoreCase(cause, words);
  };
  const auto failure = [&](std::string_view advice) {
    const size_t last = cause.rfind("last error: ");
    return absl::UnavailableError(absl::StrCat("cannot connect to ", destination.address, " (",
                                               cause.substr(last == cause.npos ? 0 : last + 12),
                                               "); ", advice));
  };
  if (says("hostname verification") || says("peer name")) {
    return failure("its certificate is for another name: give that with --tls-server-name");
  }
  if (says("verify failed") || says("verify_failed")) {
    return failure(
        "its certificate has expired, or is not trusted: give its authority's with --tls-ca");
  }
  if (says("handshake") || says("closed") || says("reset") || says("alert") || says("pipe")) {
    if (!destination.tls) return failure("if the server uses TLS, pass --tls or --tls-ca");
    return failure(
        "see that the server uses TLS, and whether it wants a --client-cert from an authority that "
        "it trusts");
  }
  return absl::UnavailableError(absl::StrCat(
      "no server answers at ", destination.address,
      "; start one with `noflip-server --data DIR`, or name another with --server HOST:PORT"));
}

}  // namespace noflip::client
