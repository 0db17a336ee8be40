#pragma once

#include <memory>
#include <vector>

#include "server/counters.h"
#include "server/exchange.h"
#include "server/gate.h"
#include "server/options.h"
#include "server/watched_files.h"

namespace grpc {
class Server;
class ServerCredentials;
class Service;
}  // namespace grpc

namespace noflip {

// The gRPC port, with TLS, health checks and reflection.
class Listener {
 public:
  // Reads the files for TLS, and follows their changes. It does not listen yet.
  static absl::StatusOr<std::unique_ptr<Listener>> Prepare(const ServerOptions& options);
  explicit Listener(std::string address);
  ~Listener();

  // Returns the port. Call Drain before what the arguments refer to goes.
  absl::StatusOr<int> Start(const std::vector<Service>& services, Gate& gate, Counters& counters);
  // Refuses new calls, and gives the running ones ten seconds.
  void Drain();

  bool files_in_effect() const { return !watched_ || watched_->in_effect(); }
  bool authorities_refused() const { return mutual_ && watched_->last_file_refused(); }

 private:
  const std::string address_;
  bool one_of_many_ = false;
  bool mutual_ = false;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::unique_ptr<WatchedFiles> watched_;
  std::vector<std::unique_ptr<grpc::Service>> services_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace noflip
