#include "client/cli/flags.h"
#include "client/cli/job.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/rows.h"

namespace noflip::client {
namespace {

absl::Status Compare(Invocation& run) {
  v1::CompareRequest request;
  request.set_model(run.model());
  for (const std::string& update : run.arguments().All("UPDATE")) request.add_updates(update);
  if (const auto accuracy = run.arguments().Number("--accuracy")) request.set_accuracy(*accuracy);
  ASSIGN_OR_RETURN(*request.mutable_data(), SendRows(run, "--data"));
  return RunJob(run, kCompare, std::move(request));
}

}  // namespace

Command CompareCommand() {
  return {.name = "compare",
          .summary = "Put updates side by side: their flips at equal accuracy",
          .examples = {"noflip compare intents", "noflip compare intents u1 u2 u3 --data test.csv"},
          .parameters = {{ModelName(),
                          Positional("UPDATE", "By default the newest, and all with its old side")
                              .Optional()
                              .CommaList(),
                          RowsFlag("--data", "Labelled rows, else the first update's dev rows"),
                          Flag("--accuracy", "X",
                               "The target; by default it keeps 90% of the first update's gain")
                              .Fraction()},
                         ColumnFlags(),
                         {DetachFlag()}},
          .run = Compare};
}

}  // namespace noflip::client
