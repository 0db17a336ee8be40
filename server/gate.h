#pragma once

#include <chrono>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/access_file.h"
#include "server/lane.h"
#include "server/watched_files.h"

namespace noflip {

// What a call comes with.
struct Visitor {
  std::optional<std::string> authorization;    // The metadata of that name.
  std::vector<std::string> certificate_names;  // Of a verified certificate; its common name first.
  std::string claimed_name;
  bool certified = false;  // It showed a certificate, even one without a name.
};

// A call that was let in.
struct Pass {
  Grant caller;
  std::unique_ptr<Lane::Place> place;
};

// Decides, from its headers alone, whether a call may go on. Thread-safe.
class Gate {
 public:
  // Without an access file, a visitor with a certificate has the role predict, and any other is an
  // admin. While a change to that file is refused, or `authorities_refused` says that one to the
  // clients' authorities is, somebody who was removed may still be known. So only predictions go
  // on.
  static absl::StatusOr<std::unique_ptr<Gate>> Open(const std::filesystem::path& access_file,
                                                    std::function<bool()> authorities_refused);
  Gate();

  // UNAUTHENTICATED, PERMISSION_DENIED, or RESOURCE_EXHAUSTED past the caller's rate or the lane's
  // limit. `method` is that of RuleOf.
  absl::StatusOr<Pass> Admit(std::string_view method, const Visitor& visitor);

  const std::deque<Lane>& lanes() const { return lanes_; }
  bool file_in_effect() const { return !watched_ || watched_->in_effect(); }

 private:
  using Grants = std::shared_ptr<const std::vector<Grant>>;

  absl::StatusOr<Grant> Identify(const Visitor& visitor);
  absl::Status CheckRate(const Grant& caller);

  std::deque<Lane> lanes_;
  std::mutex mutex_;
  Grants grants_;  // Null without a file.
  // By name: the time until which its calls so far have used up its rate.
  std::map<std::string, std::chrono::steady_clock::time_point> spent_until_;
  std::function<bool()> authorities_refused_;
  std::unique_ptr<WatchedFiles> watched_;
};

}  // namespace noflip
