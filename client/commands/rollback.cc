#include "client/cli/flags.h"
#include "client/cli/release_change.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"

namespace noflip::client {
namespace {

absl::Status Rollback(Invocation& run) {
  v1::RollbackRequest request;
  request.set_release(run.arguments().Text("--to"));
  return ChangeRelease(run, kRollback, std::move(request));
}

}  // namespace

Command RollbackCommand() {
  return {.name = "rollback",
          .summary = "End the canary, or else serve the release before again",
          .examples = {"noflip rollback intents", "noflip rollback intents --to r2 --dry-run"},
          .parameters = {{ModelName(), Flag("--to", "R", "The release; by default one step back")},
                         ReleaseChangeFlags()},
          .run = Rollback};
}

}  // namespace noflip::client
