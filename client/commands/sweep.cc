#include "client/cli/flags.h"
#include "client/cli/job.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/rows.h"

namespace noflip::client {
namespace {

absl::Status Sweep(Invocation& run) {
  v1::RunSweepRequest request;
  request.set_model(run.model());
  request.set_update(run.arguments().Text("--update"));
  for (const double alpha : run.arguments().Numbers("--alphas")) request.add_alphas(alpha);
  ASSIGN_OR_RETURN(*request.mutable_data(), SendRows(run, "--data"));
  return RunJob(run, kRunSweep, std::move(request));
}

}  // namespace

Command SweepCommand() {
  return {
      .name = "sweep",
      .summary = "Measure accuracy and flips at each alpha, on your rows",
      .examples = {"noflip sweep intents --data test.csv",
                   "noflip sweep intents --data test.csv --update u2 --alphas 0,0.25,0.5"},
      .parameters = {{ModelName(), RowsFlag("--data", "Labelled rows").Required(), UpdateFlag(),
                      Flag("--alphas", "A,B,...", "By default 0, 0.1, ..., 1 and the proposed one")
                          .CommaList()
                          .Fraction()},
                     ColumnFlags(),
                     {DetachFlag()}},
      .run = Sweep};
}

}  // namespace noflip::client
