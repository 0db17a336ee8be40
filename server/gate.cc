#include "server/gate.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/wording.h"
#include "server/rules.h"

namespace noflip {
namespace {

std::string OwnName(const Visitor& visitor) {
  const std::vector<std::string>& certified = visitor.certificate_names;
  return std::string(Cut(Printable(certified.empty() ? visitor.claimed_name : certified[0]), 200));
}

absl::StatusOr<Grant> Find(std::span<const Grant> grants, const Visitor& visitor) {
  if (visitor.authorization) {
    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view value = *visitor.authorization;
    if (!absl::StartsWithIgnoreCase(value, kScheme)) {
      return absl::UnauthenticatedError("the metadata `authorization` must be `Bearer TOKEN`");
    }
    const std::string_view token = absl::StripAsciiWhitespace(value.substr(kScheme.size()));
    if (const Grant* grant = FindByToken(grants, token)) return *grant;
    return absl::UnauthenticatedError("the server does not know this token, or no longer does");
  }
  if (const Grant* grant = FindByCertificate(grants, visitor.certificate_names)) return *grant;
  if (visitor.certificate_names.empty()) {
    return absl::UnauthenticatedError(
        "this server needs a token, as the metadata `authorization: Bearer TOKEN`");
  }
  return absl::UnauthenticatedError(
      absl::StrCat("the server's access file has no line for the "
                   "certificate of ",
                   Quoted(OwnName(visitor)), ", so it needs a token"));
}

absl::Status Authorize(const Grant& caller, const Rule& rule) {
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

absl::StatusOr<std::unique_ptr<Gate>> Gate::Open(const std::filesystem::path& access_file,
                                                 std::function<bool()> authorities_refused) {
  auto gate = std::make_unique<Gate>();
  gate->authorities_refused_ = std::move(authorities_refused);
  if (access_file.empty()) return gate;
  const auto apply = [&self = *gate, access_file](const WatchedFiles::Contents& contents) {
    absl::StatusOr<std::vector<Grant>> grants = ParseAccessFile(contents[0]);
    RETURN_IF_ERROR(About(access_file.string(), grants.status()));
    const std::lock_guard lock(self.mutex_);
    self.grants_ = std::make_shared<const std::vector<Grant>>(*std::move(grants));
    self.spent_until_.clear();
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(gate->watched_, WatchedFiles::Start({access_file}, apply));
  return gate;
}

Gate::Gate() {
  for (const Lane::Limits& limits : Lane::kLimits) lanes_.emplace_back(limits);
}

absl::StatusOr<Pass> Gate::Admit(std::string_view method, const Visitor& visitor) {
  Pass pass;
  ASSIGN_OR_RETURN(pass.caller, Identify(visitor));
  const Rule* rule = RuleOf(method);
  if (rule == nullptr) return absl::PermissionDeniedError("no role may make this call");
  RETURN_IF_ERROR(Authorize(pass.caller, *rule));
  if (!file_in_effect() || (authorities_refused_ && authorities_refused_())) {
    if (rule->role != Role::kPredict || rule->is_feedback) {
      return absl::PermissionDeniedError(
          "a change to the server's access file or client authorities was refused, so only "
          "predictions go on until it is mended; the server's log names the fault");
    }
    pass.caller.role = Role::kPredict;
    pass.caller.unreleased = false;
  }
  RETURN_IF_ERROR(CheckRate(pass.caller));
  ASSIGN_OR_RETURN(pass.place, lanes_[rule->lane].Enter());
  return pass;
}

absl::StatusOr<Grant> Gate::Identify(const Visitor& visitor) {
  std::unique_lock lock(mutex_);
  const Grants grants = grants_;
  lock.unlock();
  if (grants) return Find(*grants, visitor);
  return Grant{.name = OwnName(visitor), .role = visitor.certified ? Role::kPredict : Role::kAdmin};
}

absl::Status Gate::CheckRate(const Grant& caller) {
  if (caller.rate == 0) return absl::OkStatus();
  using Clock = std::chrono::steady_clock;
  const auto cost =
      std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(1 / caller.rate));
  const Clock::duration burst = std::max<Clock::duration>(std::chrono::seconds(1), cost);
  const std::lock_guard lock(mutex_);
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
