#include "client/cli/flags.h"
#include "client/cli/job.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/rows.h"

namespace noflip::client {
namespace {

absl::Status Pair(Invocation& run) {
  v1::PairRequest request;
  request.set_model(run.model());
  request.set_old_checkpoint(run.arguments().Text("OLD"));
  request.set_new_checkpoint(run.arguments().Text("NEW"));
  RETURN_IF_ERROR(ReadProposal(run.arguments(), request));
  ASSIGN_OR_RETURN(*request.mutable_dev(), SendRows(run, "--dev"));
  return RunJob(run, kPair, std::move(request));
}

}  // namespace

Command PairCommand() {
  return {.name = "pair",
          .summary = "Make an update of two checkpoints, and propose an alpha",
          .examples = {"noflip pair intents live v3", "noflip pair intents v1 v2 --dev dev.csv"},
          .parameters = {{ModelName(), Positional("OLD", "A checkpoint, or live"),
                          Positional("NEW", "A checkpoint that was trained from it"),
                          RowsFlag("--dev", "Rows to choose alpha on, else the checkpoints' own")},
                         ColumnFlags(),
                         ProposalFlags(),
                         {DetachFlag()}},
          .run = Pair};
}

}  // namespace noflip::client
