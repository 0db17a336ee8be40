#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <variant>

namespace noflip {

struct ServerOptions {
  std::filesystem::path data;
  std::string listen = "127.0.0.1:8470";
  std::string metrics = "127.0.0.1:8471";
  bool insecure = false;
  std::string device = "auto";
  int threads = 0;
  int keep = 20;
  size_t blend_cache_mib = 2048;
  double save_every_seconds = 15;
};

// The options, or the exit code after printing help, the version or an error.
std::variant<ServerOptions, int> ParseOptions(int argc, char** argv);

// Where downloads are kept: in the user's cache folder, or else in the data folder.
std::filesystem::path HubCacheFolder(const ServerOptions& options);

}  // namespace noflip
