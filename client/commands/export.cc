#include "client/cli/flags.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/download.h"

namespace noflip::client {
namespace {

absl::Status Export(Invocation& run) {
  v1::ExportBlendRequest request;
  ReadWhich(run.arguments(), request);
  request.set_without_guard(run.arguments().Has("--without-guard"));
  return SaveFolder(run, kExportBlend, request);
}

}  // namespace

Command ExportCommand() {
  return {.name = "export",
          .summary = "Write what is live, or any blend, as a Hugging Face folder",
          .examples = {"noflip export intents ./live --without-guard",
                       "noflip export intents ./half --update u2 --alpha 0.5"},
          .parameters = {{ModelName(), Positional("DIR", "A new or empty folder").Path()},
                         WhichFlags(),
                         {Switch("--without-guard",
                                 "Write the blended weights alone, without a guard or fixes")}},
          .run = Export};
}

}  // namespace noflip::client
