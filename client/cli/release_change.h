#pragma once

#include <string>
#include <utility>

#include "client/cli/invocation.h"
#include "noflip/v1/release.pb.h"

// What `release`, `fix`, `retune` and `rollback` share: each changes what is live, or previews
// that.
namespace noflip::client {

// --reason, --dry-run and --etag.
Parameters ReleaseChangeFlags();

// What the release serves, its effect on dev rows and pins, and how to apply or undo it.
std::string DescribeReleaseChange(const Invocation& run, const v1::Release& release);

// Fills in the model and ReleaseChangeFlags, makes the call, and shows the release.
template <typename Request>
absl::Status ChangeRelease(Invocation& run, const Rpc<Request, v1::Release>& rpc, Request request) {
  const Arguments& arguments = run.arguments();
  request.set_model(run.model());
  request.set_reason(arguments.Text("--reason"));
  request.set_validate_only(arguments.Has("--dry-run"));
  request.set_etag(arguments.Text("--etag"));
  // The current etag makes the server refuse the second of two concurrent changes. With a request
  // id it is left out, since a retry would read a new etag and so be a different request.
  if (request.etag().empty() && !request.validate_only() && !arguments.Has("--request-id")) {
    ASSIGN_OR_RETURN(const v1::Model model, run.FetchModel());
    request.set_etag(model.etag());
  }
  ASSIGN_OR_RETURN(const v1::Release release, run.Call(rpc, std::move(request)));
  run.Show(release, DescribeReleaseChange(run, release));
  return absl::OkStatus();
}

}  // namespace noflip::client
