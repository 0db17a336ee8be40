#include "client/cli/resource.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/view/figures.h"
#include "client/view/resources.h"
#include "client/view/table.h"

namespace noflip::client {
namespace {

std::string Tabulate(const v1::ListCheckpointsResponse& all) {
  Table table({{"checkpoint"},
               {"origin"},
               {"parent"},
               {"labels", Table::kRight},
               {"size", Table::kRight},
               {"made"},
               {"from"}});
  for (const v1::Checkpoint& checkpoint : all.checkpoints()) {
    table.Add({checkpoint.id(), EnumWord(v1::Checkpoint::Origin_Name(checkpoint.origin())),
               checkpoint.parent(), absl::StrCat(checkpoint.labels_size()),
               checkpoint.pruned() ? "pruned" : Megabytes(checkpoint.size_bytes()),
               Time(checkpoint.create_time()), checkpoint.source()});
  }
  return table.Render();
}

}  // namespace

Command CheckpointsCommand() {
  const Resource checkpoint{"checkpoint", "v2"};
  return {.name = "checkpoints",
          .summary = "Weights, with the record of what made them",
          .subcommands = {
              checkpoint.List(kListCheckpoints, Tabulate),
              checkpoint.Show(kGetCheckpoint, DescribeCheckpoint),
              checkpoint.Delete(kDeleteCheckpoint, "Delete a checkpoint that nothing needs")}};
}

}  // namespace noflip::client
