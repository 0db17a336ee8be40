#include "client/cli/flags.h"
#include "client/cli/invocation.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/view/resources.h"

namespace noflip::client {
namespace {

absl::Status Status(Invocation& run) {
  v1::ListModelsResponse all;
  if (run.model().empty()) {
    ASSIGN_OR_RETURN(all, run.List(kListModels, v1::ListModelsRequest()));
  } else {
    ASSIGN_OR_RETURN(*all.add_models(), run.FetchModel());
  }
  run.Show(all,
           all.models_size() == 1 ? DescribeModel(all.models(0)) : DescribeModels(all.models()));
  return absl::OkStatus();
}

}  // namespace

Command StatusCommand() {
  return {.name = "status",
          .summary = "Show what is live",
          .examples = {"noflip status", "noflip status intents --json"},
          .parameters = {{ModelName().Optional()}},
          .run = Status};
}

}  // namespace noflip::client
