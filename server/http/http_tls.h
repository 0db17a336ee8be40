#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace noflip {

// The certificates of an HTTP port, which can change while it serves. cpp-httplib's own way to
// change them drops the chain, and races with handshakes. Thread-safe.
class HttpTls {
 public:
  explicit HttpTls(bool mutual) : mutual_(mutual) {}

  // `pem` holds the server's certificates, its key, and for mutual TLS the clients' authorities.
  // They apply to every later handshake.
  absl::Status Install(const std::vector<std::string>& pem);

  // Makes the connections of `context` use this object, which must outlive them.
  void Configure(SSL_CTX& context);

 private:
  struct Identity;

  bool Apply(SSL& connection);

  const bool mutual_;
  absl::Mutex mutex_;
  std::shared_ptr<const Identity> identity_ ABSL_GUARDED_BY(mutex_);
};

// Returns the names that gRPC reads from the peer's certificate: its common name, its alternative
// names, and its whole subject. Returns nothing if the peer has no certificate.
std::optional<std::vector<std::string>> CertificateNames(const SSL& connection);

}  // namespace noflip
