#include "server/options.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "absl/strings/numbers.h"
#include "core/base/printable.h"
#include "core/base/version.h"

namespace noflip {
namespace {

constexpr int kWrongUsage = 2;

std::string CheckAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon != std::string::npos && colon > 0 &&
      absl::SimpleAtoi(address.substr(colon + 1), &port) && port >= 0 && port <= 65535) {
    return "";
  }
  return Quoted(address) + " is not HOST:PORT, such as 127.0.0.1:8470";
}

bool IsLoopback(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  in_addr parsed{};
  if (inet_pton(AF_INET, host.c_str(), &parsed) == 1) return ntohl(parsed.s_addr) >> 24 == 127;
  return host == "localhost" || host == "[::1]";
}

std::filesystem::path Variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return value == nullptr ? "" : value;
}

}  // namespace

std::variant<ServerOptions, int> ParseOptions(int argc, char** argv) {
  ServerOptions options;
  CLI::App app("Serves text models, trains their updates, and blends old and new at any alpha.",
               "noflip-server");
  app.footer("Example: noflip-server --data ./noflip-data");
  app.set_version_flag("--version", "noflip-server " + std::string(Version()));
  app.option_defaults()->always_capture_default();
  const CLI::Validator address(CheckAddress, "");
  app.add_option("--data", options.data, "The folder that holds all state; created if missing")
      ->envname("NOFLIP_DATA")
      ->type_name("DIR")
      ->required();
  app.add_option("--listen", options.listen, "Where to answer gRPC; port 0 takes a free one")
      ->envname("NOFLIP_LISTEN")
      ->type_name("HOST:PORT")
      ->check(address);
  app.add_option("--metrics", options.metrics, "Where to serve /metrics")
      ->envname("NOFLIP_METRICS")
      ->type_name("HOST:PORT")
      ->check(address);
  app.add_flag("--insecure", options.insecure,
               "Listen beyond loopback, where anyone who can connect can do anything")
      ->envname("NOFLIP_INSECURE");
  app.add_option("--device", options.device, "auto, cpu, cuda or cuda:N")->envname("NOFLIP_DEVICE");
  app.add_option("--threads", options.threads, "Compute threads; 0 takes the CPU quota")
      ->envname("NOFLIP_THREADS")
      ->check(CLI::Range(0, 1024));
  app.add_option("--keep", options.keep,
                 "Released updates or checkpoints whose weights a model keeps")
      ->envname("NOFLIP_KEEP")
      ->check(CLI::Range(2, 10'000));
  app.add_option("--blend-cache", options.blend_cache_mib, "Memory for blends that are not live")
      ->envname("NOFLIP_BLEND_CACHE")
      ->type_name("MiB")
      ->check(CLI::Range(0, 1 << 24));
  app.add_option("--save-every", options.save_every_seconds, "How often training saves its state")
      ->envname("NOFLIP_SAVE_EVERY")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 86'400.0));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  if (!options.insecure && !IsLoopback(options.listen)) {
    std::cerr
        << "noflip-server: anyone who can reach " << Printable(options.listen)
        << " could change or delete every model; pass --insecure if only trusted callers can\n";
    return kWrongUsage;
  }
  return options;
}

std::filesystem::path HubCacheFolder(const ServerOptions& options) {
  if (const auto own = Variable("NOFLIP_CACHE"); !own.empty()) return own / "hub";
  if (const auto xdg = Variable("XDG_CACHE_HOME"); !xdg.empty()) return xdg / "noflip" / "hub";
  const std::filesystem::path home = Variable("HOME");
  return access(home.c_str(), W_OK) == 0 ? home / ".cache" / "noflip" / "hub"
                                         : options.data / "hub";
}

}  // namespace noflip
