#include "client/cli/invocation.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "client/rpc/methods.h"
#include "core/base/printable.h"

namespace noflip::client {
namespace {

constexpr std::string_view kDefaultServer = "127.0.0.1:8470";

std::string UserAtHost() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const passwd* user = getpwuid(geteuid());
  return Printable(
      absl::StrCat(user != nullptr ? user->pw_name : absl::StrCat(geteuid()), "@", host.data()));
}

std::string_view Variable(const std::string& name) {
  return absl::NullSafeStringView(std::getenv(name.c_str()));
}

// No flag takes a token itself, since any user of the machine can read a command line.
Parameters DestinationFlags() {
  return {Flag("--server", "ADDR", absl::StrCat("The server; by default ", kDefaultServer))
              .Variable("NOFLIP_SERVER"),
          Flag("--token-file", "FILE", "Holds your token, if $NOFLIP_TOKEN does not")
              .Path()
              .Variable("NOFLIP_TOKEN_FILE"),
          Switch("--tls", "Connect with TLS, as the next four imply").Variable("NOFLIP_TLS"),
          Flag("--tls-ca", "FILE", "Trust these authorities, not the system's")
              .Path()
              .Variable("NOFLIP_TLS_CA"),
          Flag("--tls-server-name", "NAME", "The name in the server's certificate")
              .Variable("NOFLIP_TLS_SERVER_NAME"),
          Flag("--client-cert", "FILE", "Your certificate").Path().Variable("NOFLIP_CLIENT_CERT"),
          Flag("--client-key", "FILE", "Its private key").Path().Variable("NOFLIP_CLIENT_KEY"),
          Switch("--insecure-token", "Send the token without TLS beyond loopback")
              .Variable("NOFLIP_INSECURE_TOKEN")};
}

Destination DestinationOf(const Arguments& given) {
  return {.address = given.Has("--server") ? given.Text("--server") : std::string(kDefaultServer),
          .tls = given.Has("--tls") || given.Has("--tls-ca") || given.Has("--tls-server-name") ||
                 given.Has("--client-cert"),
          .ca_file = given.Text("--tls-ca"),
          .server_name = given.Text("--tls-server-name"),
          .certificate_file = given.Text("--client-cert"),
          .key_file = given.Text("--client-key"),
          .token_file = given.Text("--token-file"),
          .token = std::string(Variable("NOFLIP_TOKEN")),
          .insecure_token = given.Has("--insecure-token")};
}

}  // namespace

Parameters GlobalFlags() {
  Parameters flags = {
      Switch("--json", "Print the result as JSON").Variable("NOFLIP_JSON"),
      Flag("--request-id", "ID", "Makes a retry safe: a repeat takes effect once")
          .Variable("NOFLIP_REQUEST_ID"),
      Flag("--caller", "NAME", "Who an open server's history names; by default user@host")
          .Variable("NOFLIP_CALLER")};
  for (Parameter& flag : DestinationFlags()) flags.push_back(std::move(flag));
  return flags;
}

Invocation::Invocation(std::vector<std::string> words, Arguments arguments)
    : words_(std::move(words)),
      arguments_(std::move(arguments)),
      server_(DestinationOf(arguments_),
              arguments_.Has("--caller") ? arguments_.Text("--caller") : UserAtHost()) {}

absl::StatusOr<v1::Model> Invocation::FetchModel() {
  v1::GetModelRequest request;
  request.set_name(model());
  return Call(kGetModel, request);
}

std::string Invocation::WithFilesRead(std::string json) const {
  if (files_read_.empty()) return json;
  json.erase(json.rfind('}'));
  absl::StripTrailingAsciiWhitespace(&json);
  return absl::StrCat(json, json == "{" ? "" : ",", "\n \"files_read\": [\n  ",
                      absl::StrJoin(files_read_, ",\n  "), "\n ]\n}\n");
}

std::string Invocation::Suggest(std::string_view rest) const {
  std::string line = "noflip ";
  for (const Parameter& flag : DestinationFlags()) {
    const std::string value = arguments_.Text(flag.name);
    if (!arguments_.Has(flag.name) || value == Variable(flag.variable)) continue;
    absl::StrAppend(&line, flag.name, " ", flag.is_switch() ? "" : ShellQuote(value) + " ");
  }
  return absl::StrCat(line, rest);
}

}  // namespace noflip::client
