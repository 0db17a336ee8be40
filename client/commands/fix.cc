#include "client/cli/flags.h"
#include "client/cli/release_change.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/rows.h"

namespace noflip::client {
namespace {

absl::Status Fix(Invocation& run) {
  v1::FixRequest request;
  ASSIGN_OR_RETURN(*request.mutable_rows(), SendTextOrFile(run));
  return ChangeRelease(run, kFix, std::move(request));
}

}  // namespace

Command FixCommand() {
  return {.name = "fix",
          .summary = "Give texts and their rewordings the right label, at once",
          .examples =
              {"noflip fix intents 'cancel my order' --label cancel_order --reason 'ticket 4711'",
               "noflip fix intents --file complaints.csv --dry-run"},
          .parameters = {{ModelName()}, TextOrFile(), ReleaseChangeFlags(), ColumnFlags()},
          .run = Fix};
}

}  // namespace noflip::client
