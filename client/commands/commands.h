#pragma once

#include "client/cli/command.h"

namespace noflip::client {

// The commands, in the order of `noflip --help`. A line X(Train) stands for TrainCommand(), which
// train.cc defines.
#define NOFLIP_COMMANDS(X) \
  X(Train)                 \
  X(Import)                \
  X(Update)                \
  X(Pair)                  \
  X(Sweep)                 \
  X(Evaluate)              \
  X(Compare)               \
  X(Release)               \
  X(Fix)                   \
  X(Retune)                \
  X(Rollback)              \
  X(Predict)               \
  X(Explain)               \
  X(Feedback)              \
  X(Review)                \
  X(Export)                \
  X(Status)                \
  X(History)               \
  X(Report)                \
  X(Pins)                  \
  X(Jobs)                  \
  X(Checkpoints)           \
  X(Updates)               \
  X(Datasets)              \
  X(Models)                \
  X(Completion)

#define NOFLIP_DECLARE_COMMAND(name) Command name##Command();
NOFLIP_COMMANDS(NOFLIP_DECLARE_COMMAND)
#undef NOFLIP_DECLARE_COMMAND

// `noflip` itself, with the global flags, and with the commands as its subcommands.
Command Program();

}  // namespace noflip::client
