#include "client/cli/flags.h"
#include "client/cli/job.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/rows.h"

namespace noflip::client {
namespace {

absl::Status Update(Invocation& run) {
  const Arguments& arguments = run.arguments();
  v1::TrainUpdateRequest request;
  request.set_model(run.model());
  if (arguments.Has("--replace")) request.set_merge(v1::TrainUpdateRequest::MERGE_REPLACE);
  if (arguments.Has("--only")) request.set_merge(v1::TrainUpdateRequest::MERGE_ONLY);
  *request.mutable_recipe() = ReadRecipe(arguments);
  RETURN_IF_ERROR(ReadProposal(arguments, request));
  ASSIGN_OR_RETURN(*request.mutable_train(), SendRows(run, "--train"));
  ASSIGN_OR_RETURN(*request.mutable_dev(), SendRows(run, "--dev"));
  return RunJob(run, kTrainUpdate, std::move(request));
}

}  // namespace

Command UpdateCommand() {
  return {.name = "update",
          .summary = "Train a candidate from what is live, and propose an alpha",
          .examples =
              {"noflip update intents --train more.csv",
               "noflip update intents --train d7 --max-nfr 0.01 --auto-release --reason nightly"},
          .parameters = {{ModelName(), RowsFlag("--train", "Rows to add").Required(),
                          RowsFlag("--dev", "Dev rows to add, else a fifth of the new texts"),
                          Switch("--replace", "Make the given rows the whole set"),
                          Switch("--only",
                                 "Train on the given rows alone, and keep the others for later")
                              .Excludes("--replace")},
                         ColumnFlags(),
                         ProposalFlags(),
                         RecipeFlags(),
                         {DetachFlag()}},
          .run = Update};
}

}  // namespace noflip::client
