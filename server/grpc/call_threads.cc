#include "server/grpc/call_threads.h"

#include <system_error>
#include <utility>

namespace noflip {
namespace {

// With fewer, a busy server would start and end a thread for many of its calls.
constexpr int kMaxIdleThreads = 128;
// Threads beyond those of admitted calls. They refuse calls and send statuses, so that a kind of
// call which is at its limit leaves threads for the other kinds.
constexpr int kSpareThreads = 256;

}  // namespace

CallThreads::CallThreads(grpc::ServerBuilder& builder, int max_admitted, Serve serve)
    : max_threads_(max_admitted + kSpareThreads),
      serve_(std::move(serve)),
      arrivals_(builder.AddCompletionQueue()) {
  builder.RegisterAsyncGenericService(&service_);
}

void CallThreads::Join() {
  const auto is_empty = +[](Threads* threads) { return threads->empty(); };
  const absl::MutexLock lock(mutex_);
  mutex_.Await(absl::Condition(is_empty, &threads_));
  last_ended_ = {};
  arrivals_->Shutdown();
}

void CallThreads::Start() {
  const absl::MutexLock lock(mutex_);
  if (!AddThread()) throw std::runtime_error("cannot start a thread to answer calls");
}

bool CallThreads::AddThread() {
  if (threads_.size() >= max_threads_) return false;
  const auto own = threads_.emplace(threads_.end());
  try {
    *own = std::jthread([this, own] {
      while (ServeNextCall()) {
      }
      std::jthread previous;  // It is joined after the lock is released.
      const absl::MutexLock lock(mutex_);
      previous = std::exchange(last_ended_, std::move(*own));
      threads_.erase(own);
    });
  } catch (const std::system_error&) {
    threads_.erase(own);
    return false;
  }
  return true;
}

bool CallThreads::ServeNextCall() {
  // Each idle thread has asked for one call, though it may be handed another thread's. At shutdown
  // every such request fails, which ends every thread.
  auto call = std::make_unique<ServerCall>();
  {
    const absl::MutexLock lock(mutex_);
    if (idle_ >= kMaxIdleThreads) return false;
    ++idle_;
  }
  call.release()->Request(service_, *arrivals_);
  void* tag = nullptr;
  bool arrived = false;
  arrivals_->Next(&tag, &arrived);
  call.reset(static_cast<ServerCall*>(tag));

  absl::ReleasableMutexLock lock(mutex_);
  --idle_;
  if (!arrived) return false;
  // The last thread serves no call that could block it, so that later calls get their refusal.
  const bool another_listens = idle_ > 0 || AddThread();
  lock.Release();
  call->Finish(another_listens
                   ? serve_(*call)
                   : grpc::Status(grpc::StatusCode::RESOURCE_EXHAUSTED,
                                  "the server has no free thread; retry after a pause"));
  return true;
}

}  // namespace noflip
