#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/time/time.h"

namespace noflip {

// Where models come from, and where they are kept.
struct HubOptions {
  // Reads the variables named below, as Hugging Face's own client does.
  static HubOptions FromEnvironment(std::filesystem::path cache);

  // The folder of noflip's own downloads. The least recently used are evicted above the limit.
  std::filesystem::path cache;
  int64_t max_cache_bytes = int64_t{10} << 30;

  // Hugging Face's cache, which is only read: HF_HUB_CACHE, or hub/ under HF_HOME. May be empty.
  std::filesystem::path hugging_face_cache;

  std::string endpoint = "https://huggingface.co";  // HF_ENDPOINT
  std::string token;     // HF_TOKEN, or the file HF_TOKEN_PATH, or the file token under HF_HOME.
  bool offline = false;  // HF_HUB_OFFLINE

  // How long the hub may stay silent.
  absl::Duration metadata_timeout = absl::Seconds(10);  // HF_HUB_ETAG_TIMEOUT
  absl::Duration download_timeout = absl::Seconds(10);  // HF_HUB_DOWNLOAD_TIMEOUT

  // A request fails after this many tries in a row without progress. The delay doubles each time.
  int attempts = 4;
  absl::Duration retry_delay = absl::Milliseconds(500);

  // REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE, SSL_CERT_FILE or the system's file, in that order.
  std::string ca_file;
  std::string ca_folder;  // SSL_CERT_DIR

  // http_proxy or HTTP_PROXY. libcurl itself reads https_proxy, all_proxy and no_proxy, in either
  // case.
  std::string http_proxy;
};

}  // namespace noflip
