#pragma once

#include "client/cli/command.h"

// Each is in the file of its name. Release, retune and rollback share release.cc.
namespace noflip::client {

Command TrainCommand();
Command ImportCommand();
Command UpdateCommand();
Command PairCommand();
Command SweepCommand();
Command EvaluateCommand();
Command CompareCommand();
Command ReleaseCommand();
Command RetuneCommand();
Command RollbackCommand();
Command PredictCommand();
Command ExplainCommand();
Command FeedbackCommand();
Command ExportCommand();
Command StatusCommand();
Command HistoryCommand();
Command ReportCommand();
Command PinsCommand();
Command JobsCommand();
Command CheckpointsCommand();
Command UpdatesCommand();
Command DatasetsCommand();
Command ModelsCommand();
Command CompletionCommand(Command (*program)());

}  // namespace noflip::client
