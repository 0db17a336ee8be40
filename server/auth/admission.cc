#include "server/auth/admission.h"

#include <algorithm>

#include "absl/memory/memory.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "server/auth/method_rules.h"

namespace noflip {
namespace {

// The name of a caller who has no line in an access file.
std::string OwnName(const CallerCredentials& credentials) {
  const std::vector<std::string>& certified = credentials.certificate_names;
  return std::string(TruncateUtf8(
      Printable(certified.empty() ? credentials.claimed_name : certified[0]), kMaxCallerNameBytes));
}

absl::StatusOr<Grant> FindGrant(std::span<const Grant> grants,
                                const CallerCredentials& credentials) {
  if (credentials.authorization) {
    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view value = *credentials.authorization;
    if (!absl::StartsWithIgnoreCase(value, kScheme)) {
      return absl::UnauthenticatedError("the metadata `authorization` must be `Bearer TOKEN`");
    }
    const std::string_view token = absl::StripAsciiWhitespace(value.substr(kScheme.size()));
    if (const Grant* grant = FindByToken(grants, token)) return *grant;
    return absl::UnauthenticatedError("the server does not know this token, or no longer does");
  }
  if (const Grant* grant = FindByCertificate(grants, credentials.certificate_names)) return *grant;
  if (credentials.certificate_names.empty()) {
    return absl::UnauthenticatedError(
        "this server needs a token, as the metadata `authorization: Bearer TOKEN`");
  }
  return absl::UnauthenticatedError(
      absl::StrCat("the server's access file has no line for the "
                   "certificate of ",
                   Quoted(OwnName(credentials)), ", so it needs a token"));
}

absl::Status Authorize(const Grant& caller, const MethodRule& rule) {
  if (caller.role < rule.role) {
    return absl::PermissionDeniedError(absl::StrCat(
        Quoted(caller.name), " has the role ", NameOf(caller.role), ", and ",
        rule.method.substr(rule.method.find('/') + 1), " needs the role ", NameOf(rule.role)));
  }
  if (!rule.is_feedback || caller.feedback) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat(Quoted(caller.name), " may not send feedback: its access has deny=feedback"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<AdmissionController>> AdmissionController::Open(
    const std::filesystem::path& access_file, std::function<bool()> authorities_refused) {
  auto admission = absl::WrapUnique(new AdmissionController(std::move(authorities_refused)));
  if (access_file.empty()) return admission;
  const auto apply = [&self = *admission, access_file](const WatchedFiles::Contents& contents) {
    absl::StatusOr<std::vector<Grant>> grants = ParseAccessFile(contents[0]);
    RETURN_IF_ERROR(About(access_file.string(), grants.status()));
    const absl::MutexLock lock(self.mutex_);
    self.grants_ = std::make_shared<const std::vector<Grant>>(*std::move(grants));
    self.spent_until_.clear();
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(admission->watched_, WatchedFiles::Start({access_file}, apply));
  return admission;
}

AdmissionController::AdmissionController(std::function<bool()> authorities_refused)
    : authorities_refused_(std::move(authorities_refused)) {
  for (const ConcurrencyLimiter::Limits& limits : kCallLimits) limiters_.emplace_back(limits);
}

absl::StatusOr<AdmittedCall> AdmissionController::Admit(std::string_view method,
                                                        const CallerCredentials& credentials) {
  AdmittedCall call;
  ASSIGN_OR_RETURN(call.caller, Identify(credentials));
  const MethodRule* rule = FindMethodRule(method);
  if (rule == nullptr) return absl::PermissionDeniedError("no role may make this call");
  RETURN_IF_ERROR(Authorize(call.caller, *rule));
  if (!file_in_effect() || (authorities_refused_ && authorities_refused_())) {
    if (rule->role != Role::kPredict || rule->is_feedback) {
      return absl::PermissionDeniedError(
          "a change to the server's access file or client authorities was refused, so only "
          "predictions go on until it is mended; the server's log names the fault");
    }
    call.caller.role = Role::kPredict;
    call.caller.unreleased = false;
  }
  RETURN_IF_ERROR(CheckRate(call.caller));
  ASSIGN_OR_RETURN(call.permit, limiters_[static_cast<size_t>(rule->kind)].Acquire());
  return call;
}

absl::StatusOr<Grant> AdmissionController::Identify(const CallerCredentials& credentials) {
  absl::ReleasableMutexLock lock(mutex_);
  const Grants grants = grants_;
  lock.Release();
  if (grants) return FindGrant(*grants, credentials);
  return Grant{.name = OwnName(credentials),
               .role = credentials.has_certificate ? Role::kPredict : Role::kAdmin};
}

// This is the generic cell rate algorithm: each call moves the caller's time on by 1 / rate, and
// the time may run a second ahead of the clock, or one call ahead where that is longer.
absl::Status AdmissionController::CheckRate(const Grant& caller) {
  if (caller.rate == 0) return absl::OkStatus();
  using Clock = std::chrono::steady_clock;
  const auto cost =
      std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(1 / caller.rate));
  const Clock::duration burst = std::max<Clock::duration>(std::chrono::seconds(1), cost);
  const absl::MutexLock lock(mutex_);
  const Clock::time_point now = Clock::now();
  Clock::time_point& spent_until = spent_until_[caller.name];
  const Clock::time_point then = std::max(spent_until, now) + cost;
  if (then - now > burst) {
    return absl::ResourceExhaustedError(absl::StrCat(Quoted(caller.name), " is past its rate of ",
                                                     caller.rate,
                                                     " calls a second; retry after a pause"));
  }
  spent_until = then;
  return absl::OkStatus();
}

}  // namespace noflip
