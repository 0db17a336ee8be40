#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/hub/http.h"
#include "core/hub/partial_file.h"
#include "core/hub/remote_file.h"
#include "core/hub/repo_name.h"

namespace noflip {

// One model's files on the hub. Not thread-safe.
class RemoteRepo {
 public:
  // `tick` is called at least about once a second, and an error from it ends the call; it must then
  // keep returning that error. `options` must outlive this object.
  RemoteRepo(const HubOptions& options, RepoName name, std::function<absl::Status()> tick);

  // Nothing, if the revision has no such file. NotFound or PermissionDenied is the hub's refusal.
  absl::StatusOr<std::optional<RemoteFile>> Describe(std::string_view revision,
                                                     std::string_view name, int attempts);

  // Downloads, resuming what an earlier call left. `destination` appears only once it is verified.
  // `arrived` is told how many bytes are there.
  absl::Status Fetch(const RemoteFile& file, const std::filesystem::path& destination,
                     absl::FunctionRef<void(int64_t)> arrived);

 private:
  std::string UrlOf(std::string_view revision, std::string_view name) const;
  // Follows redirects. The reply also has the hub's own headers from the replies on the way.
  absl::StatusOr<HttpReply> Follow(HttpRequest request);
  absl::Status Refusal(const HttpReply& reply) const;
  absl::Status FetchRest(const RemoteFile& file, PartialFile& partial,
                         absl::FunctionRef<void(int64_t)> arrived);
  absl::Status Wait(int failures) const;

  const HubOptions& options_;
  RepoName name_;
  std::function<absl::Status()> tick_;
  HttpClient http_;
};

}  // namespace noflip
