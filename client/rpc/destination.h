#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace noflip::client {

// Which server to call, and as whom. An empty file name means none.
struct Destination {
  std::string address;
  bool tls = false;
  std::string ca_file;  // Without one, the system's authorities are trusted.
  std::string server_name;
  std::string certificate_file;
  std::string key_file;
  std::string token_file;
  std::string token;  // Used only without `token_file`.
  bool insecure_token = false;
};

// The contents of a Destination's files: three in PEM, and the token. Each may be empty.
struct Credentials {
  std::string authorities;
  std::string certificate;
  std::string key;
  std::string token;
};

// Also refuses a malformed address, and a token that would cross a network in the clear.
absl::StatusOr<Credentials> ReadCredentials(const Destination& destination);

// Turns gRPC's message about a failed connection into an error that says what to do.
absl::Status ConnectionFailure(const Destination& destination, const std::string& cause);

}  // namespace noflip::client
