#include "client/cli/flags.h"
#include "client/cli/job.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/rows.h"
#include "client/transfer/upload.h"

namespace noflip::client {
namespace {

absl::Status Train(Invocation& run) {
  v1::TrainRequest request;
  request.set_model(run.model());
  *request.mutable_recipe() = ReadRecipe(run.arguments());
  RETURN_IF_ERROR(ReadTags(run.arguments(), *request.mutable_tags()));
  ASSIGN_OR_RETURN(*request.mutable_train(), SendRows(run, "--train"));
  ASSIGN_OR_RETURN(*request.mutable_dev(), SendRows(run, "--dev"));
  ASSIGN_OR_RETURN(*request.mutable_base(),
                   SendModel(run.server(), run.arguments().Text("--base")));
  return RunJob(run, kTrain, std::move(request));
}

}  // namespace

Command TrainCommand() {
  return {.name = "train",
          .summary = "Fine-tune a pretrained encoder; a model's first checkpoint goes live",
          .examples = {"noflip train intents --base sentence-transformers/all-MiniLM-L6-v2 --train "
                       "rows.csv",
                       "noflip train intents --base ./roberta --train train.jsonl --dev dev.jsonl"},
          .parameters =
              {{ModelName(),
                Flag("--base", "REPO|DIR", "The encoder: a hub name or a folder").Path().Required(),
                RowsFlag("--train", "Rows to learn from; their answers decide the task").Required(),
                RowsFlag("--dev", "Rows to measure on, else a fifth of --train")},
               ColumnFlags(),
               {Flag("--method", "M", "Only finetune suits a first checkpoint")},
               RecipeFlags(),
               {TagFlag(), DetachFlag()}},
          .run = Train};
}

}  // namespace noflip::client
