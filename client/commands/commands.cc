#include "client/commands/commands.h"

#include "client/cli/invocation.h"

namespace noflip::client {

Command Program() {
#define NOFLIP_MAKE_COMMAND(name) name##Command(),
  return {
      .name = "noflip",
      .summary =
          "Updates a live text model, keeping the gain and breaking few of the answers that were "
          "right.\n\n"
          "A negative flip is a text that the old model answers correctly and the updated one gets "
          "wrong. NFR, the negative flip rate, is the share of all rows that flip in that way.\n\n"
          "To have fewer of them, noflip blends the old and new weights, and keeps an earlier "
          "answer unless the blend is sure of another. Alpha says how firmly it holds to the old "
          "model: 0 serves the new model, and 1 the old one.\n\n"
          "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 a check said no.",
      .examples =
          {"noflip-server --data DIR &",
           "noflip train intents --base sentence-transformers/all-MiniLM-L6-v2 --train rows.csv",
           "noflip update intents --train more.csv", "noflip release intents",
           "noflip predict intents 'wake me at seven'",
           "noflip fix intents 'wake me at seven' --label alarm",
           "noflip retune intents --alpha 0.6"},
      .parameters = {GlobalFlags()},
      .subcommands = {NOFLIP_COMMANDS(NOFLIP_MAKE_COMMAND)}};
#undef NOFLIP_MAKE_COMMAND
}

}  // namespace noflip::client
