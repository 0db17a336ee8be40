#include "client/cli/flags.h"
#include "client/cli/job.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/rows.h"
#include "client/transfer/upload.h"
#include "core/data/label_spelling.h"
#include "core/data/row_file.h"

namespace noflip::client {
namespace {

absl::Status ReadLabelNames(const Arguments& arguments, v1::ImportCheckpointRequest& request) {
  const RowFormat format{.labels = Labels::kIgnored, .encoding = arguments.Text("--encoding")};
  ASSIGN_OR_RETURN(const FileRows names, ReadRowFile(arguments.Text("--labels"), format));
  for (const std::string& warning : names.warnings) Warn(warning);
  for (const FileRow& name : names.rows) request.add_labels(CleanLabel(name.text));
  return absl::OkStatus();
}

absl::Status Import(Invocation& run) {
  const Arguments& arguments = run.arguments();
  v1::ImportCheckpointRequest request;
  request.set_model(run.model());
  RETURN_IF_ERROR(ReadTags(arguments, *request.mutable_tags()));
  if (arguments.Has("--labels")) RETURN_IF_ERROR(ReadLabelNames(arguments, request));
  ASSIGN_OR_RETURN(*request.mutable_train(), SendRows(run, "--train"));
  ASSIGN_OR_RETURN(*request.mutable_dev(), SendRows(run, "--dev"));
  ASSIGN_OR_RETURN(*request.mutable_source(), SendModel(run.server(), arguments.Text("SOURCE")));
  return RunJob(run, kImportCheckpoint, std::move(request));
}

}  // namespace

Command ImportCommand() {
  return {.name = "import",
          .summary = "Add a Hugging Face classifier or tagger as a checkpoint",
          .examples = {"noflip import intents ./classifier --train train.csv --dev dev.csv",
                       "noflip import intents ./classifier --labels labels.txt"},
          .parameters = {{ModelName(), Positional("SOURCE", "A hub name or a folder").Path(),
                          RowsFlag("--train", "The rows that it was trained on"),
                          RowsFlag("--dev", "The rows that it was tuned on"),
                          Flag("--labels", "FILE",
                               "Names for its outputs, in order: one a line, or a JSON array")
                              .Path()},
                         ColumnFlags(),
                         {TagFlag(), DetachFlag()}},
          .run = Import};
}

}  // namespace noflip::client
