#pragma once

#include <chrono>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/auth/access_file.h"
#include "server/auth/concurrency_limiter.h"
#include "server/auth/watched_files.h"

namespace noflip {

// What a call's headers and connection say about its caller.
struct CallerCredentials {
  std::optional<std::string> authorization;  // The header of that name.
  // The names in the caller's verified certificate, with the common name first.
  std::vector<std::string> certificate_names;
  std::string claimed_name;      // Unverified. It names the caller only if nothing else does.
  bool has_certificate = false;  // True even for a certificate that has no names.
};

// The call counts against its limits until this is destroyed.
struct AdmittedCall {
  Grant caller;
  std::unique_ptr<ConcurrencyLimiter::Permit> permit;
};

// Decides from a call's headers alone whether it may go on: who the caller is, whether its role and
// rate allow the call, and whether the server has room. It knows no transport. The server owns one,
// which must outlive every call. Thread-safe.
class AdmissionController {
 public:
  // Without an access file, a caller with a certificate has the role predict, and any other caller
  // is an admin. While a change to the file is refused, or `authorities_refused` says that a change
  // to the client CAs is, a caller who was removed may still be known, so only predictions go on.
  static absl::StatusOr<std::unique_ptr<AdmissionController>> Open(
      const std::filesystem::path& access_file, std::function<bool()> authorities_refused);

  // Fails with UNAUTHENTICATED, PERMISSION_DENIED, or RESOURCE_EXHAUSTED past the caller's rate or
  // the limit on calls of this kind. `method` is a name such as "noflip.v1.ModelService/Retune".
  absl::StatusOr<AdmittedCall> Admit(std::string_view method, const CallerCredentials& credentials);

  const std::deque<ConcurrencyLimiter>& limiters() const { return limiters_; }
  bool file_in_effect() const { return !watched_ || watched_->in_effect(); }

 private:
  using Grants = std::shared_ptr<const std::vector<Grant>>;

  explicit AdmissionController(std::function<bool()> authorities_refused);

  absl::StatusOr<Grant> Identify(const CallerCredentials& credentials);
  absl::Status CheckRate(const Grant& caller);

  const std::function<bool()> authorities_refused_;
  std::deque<ConcurrencyLimiter> limiters_;  // By CallKind.
  absl::Mutex mutex_;
  Grants grants_ ABSL_GUARDED_BY(mutex_);  // Null without an access file.
  // For each caller's name, the time until which its calls so far have used up its rate.
  std::map<std::string, std::chrono::steady_clock::time_point> spent_until_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<WatchedFiles> watched_;  // It is last, because its thread uses the other members.
};

}  // namespace noflip
