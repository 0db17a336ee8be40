// Tells ThreadSanitizer what absl::Mutex does. Abseil makes these annotations itself, but only when
// its own sources are built with the sanitizer, and the installed library is not. Without them,
// every access under an absl::Mutex would be reported as a race.
//
// tests/sanitizers.cmake finds the WRAP lines, and has the linker send our calls of each function
// here. The first argument is the function's mangled name after Abseil's namespace.
#include <sanitizer/tsan_interface.h>

#include <cstdint>

#include "absl/base/config.h"

#define NOFLIP_QUOTE_(text) #text
#define NOFLIP_QUOTE(text) NOFLIP_QUOTE_(text)
#define NOFLIP_SYMBOL(name) "_ZN4absl12" NOFLIP_QUOTE(ABSL_OPTION_INLINE_NAMESPACE_NAME) name
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define WRAP(symbol, Result, Name, ...)                                \
  Result Real##Name(__VA_ARGS__) asm("__real_" NOFLIP_SYMBOL(symbol)); \
  Result Name(__VA_ARGS__) asm("__wrap_" NOFLIP_SYMBOL(symbol));       \
  Result Name(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

namespace noflip::tsan {
namespace {

constexpr unsigned kShared = __tsan_mutex_read_lock;

// The sanitizer ignores what happens inside `lock` and `unlock`, where Abseil evaluates the
// conditions of waiting threads.
template <typename Function>
void Acquire(void* mutex, unsigned flags, const Function& lock) {
  __tsan_mutex_pre_lock(mutex, flags);
  lock();
  __tsan_mutex_post_lock(mutex, flags, 0);
}

template <typename Function>
void Release(void* mutex, unsigned flags, const Function& unlock) {
  __tsan_mutex_pre_unlock(mutex, flags);
  unlock();
  __tsan_mutex_post_unlock(mutex, flags);
}

// A wait gives up the mutex and takes it again. Waiting under a reader's lock is not supported.
template <typename Function>
bool ReleaseAndAcquire(void* mutex, const Function& wait) {
  bool result = false;
  Release(mutex, 0, [] {});
  Acquire(mutex, 0, [&] { result = wait(); });
  return result;
}

}  // namespace

WRAP("5Mutex4lockEv", void, Lock, void* mutex) {
  Acquire(mutex, 0, [&] { RealLock(mutex); });
}

WRAP("5Mutex6unlockEv", void, Unlock, void* mutex) {
  Release(mutex, 0, [&] { RealUnlock(mutex); });
}

// The only member of a ReleasableMutexLock is the pointer to its mutex.
WRAP("19ReleasableMutexLock7ReleaseEv", void, ReleaseEarly, void** lock) {
  Release(*lock, 0, [&] { RealReleaseEarly(lock); });
}

WRAP("5Mutex11lock_sharedEv", void, LockShared, void* mutex) {
  Acquire(mutex, kShared, [&] { RealLockShared(mutex); });
}

WRAP("5Mutex13unlock_sharedEv", void, UnlockShared, void* mutex) {
  Release(mutex, kShared, [&] { RealUnlockShared(mutex); });
}

WRAP("5Mutex8try_lockEv", bool, TryLock, void* mutex) {
  __tsan_mutex_pre_lock(mutex, __tsan_mutex_try_lock);
  const bool locked = RealTryLock(mutex);
  __tsan_mutex_post_lock(mutex, __tsan_mutex_try_lock | (locked ? 0 : __tsan_mutex_try_lock_failed),
                         0);
  return locked;
}

WRAP("5Mutex11AwaitCommonERKNS0_9ConditionENS0_24synchronization_internal13KernelTimeoutE", bool,
     Await, void* mutex, void* condition, uint64_t timeout) {
  return ReleaseAndAcquire(mutex, [&] { return RealAwait(mutex, condition, timeout); });
}

WRAP("5Mutex14LockWhenCommonERKNS0_9ConditionENS0_24synchronization_internal13KernelTimeoutEb",
     bool, LockWhen, void* mutex, void* condition, uint64_t timeout, bool exclusive) {
  bool result = false;
  Acquire(mutex, exclusive ? 0 : kShared,
          [&] { result = RealLockWhen(mutex, condition, timeout, exclusive); });
  return result;
}

WRAP("7CondVar10WaitCommonEPNS0_5MutexENS0_24synchronization_internal13KernelTimeoutE", bool, Wait,
     void* variable, void* mutex, uint64_t timeout) {
  return ReleaseAndAcquire(mutex, [&] { return RealWait(variable, mutex, timeout); });
}

}  // namespace noflip::tsan
