#include "client/cli/invocation.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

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

}  // namespace

Parameters GlobalFlags() {
  return {Flag("--server", "ADDR", absl::StrCat("The server; by default ", kDefaultServer))
              .Variable("NOFLIP_SERVER"),
          Switch("--json", "Print the result as JSON").Variable("NOFLIP_JSON"),
          Flag("--request-id", "ID", "Makes a retry safe: a repeat takes effect once")
              .Variable("NOFLIP_REQUEST_ID"),
          Flag("--caller", "NAME", "Who the history names; by default user@host")
              .Variable("NOFLIP_CALLER")};
}

Invocation::Invocation(std::vector<std::string> words, Arguments arguments)
    : words_(std::move(words)),
      arguments_(std::move(arguments)),
      server_(
          arguments_.Has("--server") ? arguments_.Text("--server") : std::string(kDefaultServer),
          arguments_.Has("--caller") ? arguments_.Text("--caller") : UserAtHost()) {}

std::string Invocation::Suggest(std::string_view rest) const {
  const std::string server = arguments_.Text("--server");
  if (server == absl::NullSafeStringView(std::getenv("NOFLIP_SERVER"))) {
    return absl::StrCat("noflip ", rest);
  }
  return absl::StrCat("noflip --server ", ShellWord(server), " ", rest);
}

}  // namespace noflip::client
