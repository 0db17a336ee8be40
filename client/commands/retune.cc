#include "client/cli/flags.h"
#include "client/cli/release_change.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"

namespace noflip::client {
namespace {

absl::Status Retune(Invocation& run) {
  v1::RetuneRequest request;
  if (const auto alpha = run.arguments().Number("--alpha")) request.set_alpha(*alpha);
  request.set_fix_pins(run.arguments().Has("--fix-pins"));
  return ChangeRelease(run, kRetune, std::move(request));
}

}  // namespace

Command RetuneCommand() {
  return {.name = "retune",
          .summary = "Move the live alpha",
          .examples = {"noflip retune intents --alpha 0.6 --dry-run",
                       "noflip retune intents --fix-pins --reason 'ticket 4711'"},
          .parameters = {{ModelName(), AlphaFlag().Or("--fix-pins"),
                          Switch("--fix-pins", "Go to the nearest alpha that holds every pin")},
                         ReleaseChangeFlags()},
          .run = Retune};
}

}  // namespace noflip::client
