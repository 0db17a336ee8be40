#pragma once

#include <grpcpp/server_builder.h>

#include <functional>
#include <list>
#include <memory>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "server/grpc/server_call.h"

namespace noflip {

// Serves each call for which gRPC has no registered method on a thread of its own, since handlers
// block. This takes the generic service: a generated service reads and parses a request before our
// code sees the call, so a caller without a token could make the server spend memory.
class CallThreads {
 public:
  using Serve = std::function<grpc::Status(ServerCall&)>;

  // `max_admitted` is the most calls that `serve` lets in at once.
  CallThreads(grpc::ServerBuilder& builder, int max_admitted, Serve serve);

  // Call this once the server has started.
  void Start();
  // Call this once the server has been shut down, and destroy the server before this object.
  void Join();

 private:
  using Threads = std::list<std::jthread>;

  // Returns false if no more threads can be had.
  bool AddThread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns false if the thread should end.
  bool ServeNextCall();

  const size_t max_threads_;
  const Serve serve_;
  grpc::AsyncGenericService service_;
  const std::unique_ptr<grpc::ServerCompletionQueue> arrivals_;
  absl::Mutex mutex_;
  Threads threads_ ABSL_GUARDED_BY(mutex_);
  // A thread cannot join itself, so each one that ends joins the one that ended before it.
  std::jthread last_ended_ ABSL_GUARDED_BY(mutex_);
  int idle_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace noflip
