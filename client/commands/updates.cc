#include "client/cli/job.h"
#include "client/cli/resource.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/download.h"
#include "client/transfer/upload.h"
#include "client/view/curve.h"
#include "client/view/figures.h"
#include "client/view/table.h"

namespace noflip::client {
namespace {

std::string Tabulate(const v1::ListUpdatesResponse& all) {
  Table table({{"update"},
               {"old"},
               {"new"},
               {"blend"},
               {"barrier"},
               {"proposed", Table::kRight},
               {"right", Table::kRight},
               {"accuracy (95% CI)"},
               {"fixed", Table::kRight},
               {"broken", Table::kRight},
               {"released"},
               {"made"},
               {""}});
  for (const v1::Update& update : all.updates()) {
    const v1::Point point = ProposedPoint(update);
    table.Add({update.id(), update.old_checkpoint(), update.new_checkpoint(),
               If(update.blend() > v1::BLEND_KIND_PLAIN, BlendName(update.blend())),
               If(update.has_barrier(),
                  absl::StrCat(update.barrier().low(), " to ", update.barrier().high())),
               AlphaCell(update.proposed_alpha()), RightCell(point), AccuracyCell(point),
               absl::StrCat(point.positive_flips()), absl::StrCat(point.negative_flips()),
               update.released() ? update.release() : "no", Time(update.create_time()),
               If(update.pruned(), "pruned")});
  }
  return table.Render();
}

std::string Describe(const v1::Update& update) {
  return absl::StrCat(DescribeUpdate(update), "\n",
                      Fields({{"released", update.released() ? "as " + update.release() : "no"},
                              {"began from", update.base_release()},
                              {"stale", If(update.stale(), "other weights have gone live since")},
                              {"gate said no", List(update.gate().reasons())},
                              {"weights", If(update.pruned(), "no longer kept")},
                              {"all train rows", update.train_dataset()},
                              {"given rows", update.given_dataset()},
                              {"stale rows", update.conflicts().stale_dataset()},
                              {"tags", List(update.tags())},
                              {"job", update.job()},
                              {"made", TimeAndCaller(update.create_time(), update.caller())}}));
}

absl::Status ExportUpdate(Invocation& run) {
  v1::ExportUpdateRequest request;
  request.set_model(run.model());
  request.set_update(run.arguments().Text("--update"));
  return SaveFolder(run, kExportUpdate, request);
}

absl::Status ImportUpdate(Invocation& run) {
  v1::ImportUpdateRequest request;
  request.set_model(run.model());
  ASSIGN_OR_RETURN(*request.mutable_upload(),
                   SendUpdateFolder(run.server(), run.arguments().Text("DIR")));
  return RunJob(run, kImportUpdate, std::move(request));
}

Command ExportUpdateCommand() {
  return {.name = "export",
          .summary = "Write an update, with its alpha, rows and pins, for another server",
          .examples = {"noflip --server staging:8470 updates export intents ./u2 --update u2"},
          .parameters = {{ModelName(), Positional("DIR", "A new or empty folder").Path(),
                          UpdateFlag()}},
          .run = ExportUpdate};
}

Command ImportUpdateCommand() {
  return {.name = "import",
          .summary = "Add an update that another server exported",
          .examples = {"noflip --server production:8470 updates import intents ./u2"},
          .parameters = {{ModelName(), Positional("DIR", "What `updates export` wrote").Path(),
                          DetachFlag()}},
          .run = ImportUpdate};
}

}  // namespace

Command UpdatesCommand() {
  const Resource update{"update", "u2"};
  return {.name = "updates",
          .summary = "Pairs of an old and a new checkpoint, with their curves",
          .subcommands = {update.List(kListUpdates, Tabulate), update.Show(kGetUpdate, Describe),
                          ExportUpdateCommand(), ImportUpdateCommand(),
                          update.Delete(kDeleteUpdate, "Delete an update that nothing needs")}};
}

}  // namespace noflip::client
