#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "client/cli/flags.h"
#include "client/cli/job.h"
#include "client/commands/commands.h"
#include "client/rpc/methods.h"
#include "client/transfer/rows.h"
#include "client/transfer/upload.h"
#include "core/base/printable.h"

namespace noflip::client {
namespace {

constexpr double kMaxStrength = 1e6;

Parameters CandidateFlags() {
  Parameter strength =
      Flag("--strength", "X", "How firmly prior-wd, mixout, ewc or distill holds to old");
  strength.range = {0, kMaxStrength};
  return {
      Flag("--method", "M",
           "finetune (default), varied, prior-wd, mixout, ewc, distill, bitfit, ia3 or retrain"),
      strength,
      Flag("--base", "REPO|DIR", "The encoder for retrain, else the model's own on the hub").Path(),
      RowsFlag("--unlabelled", "Request texts to self-train on"),
      Switch("--kept-traffic", "Self-train on the request texts that the server has kept"),
      Flag("--self-training-epochs", "N", "The epochs of the run with unlabelled texts").Whole(1)};
}

Parameters ConflictFlags() {
  return {
      Flag("--conflicts", "STRATEGY",
           "For old rows that the new ones contradict: auto (default), mix, upsample, two-stage, "
           "multitask, select-remove, select-intent or relabel")
          .Choices({"auto", "mix", "upsample", "two-stage", "multitask", "select-remove",
                    "select-intent", "relabel"}),
      Flag("--affected", "LABEL",
           "Declare an old label whose meaning changes; else a change is only proposed")
          .Repeated()};
}

void ReadConflicts(const Arguments& arguments, v1::TrainUpdateRequest& request) {
  const std::string name =
      absl::AsciiStrToUpper(absl::StrReplaceAll(arguments.Text("--conflicts"), {{"-", "_"}}));
  if (v1::ConflictStrategy strategy{};
      v1::ConflictStrategy_Parse("CONFLICT_STRATEGY_" + name, &strategy)) {
    request.set_conflicts(strategy);
  }
  for (const std::string& label : arguments.All("--affected")) request.add_affected_labels(label);
}

absl::Status ReadCandidate(Invocation& run, v1::TrainUpdateRequest& request) {
  const Arguments& arguments = run.arguments();
  v1::Recipe& recipe = *request.mutable_recipe() = ReadRecipe(arguments);
  if (const auto x = arguments.Number("--strength")) recipe.set_strength(*x);
  if (const auto n = arguments.Number("--self-training-epochs")) {
    recipe.set_self_training_epochs(static_cast<int>(*n));
  }
  ASSIGN_OR_RETURN(*request.mutable_unlabelled(), SendRows(run, "--unlabelled", Labels::kIgnored));
  if (arguments.Has("--kept-traffic")) {
    request.add_unlabelled()->set_collected(v1::COLLECTED_TRAFFIC);
  }
  if (arguments.Has("--base")) {
    ASSIGN_OR_RETURN(*request.mutable_base(), SendModel(run.server(), arguments.Text("--base")));
  }
  return absl::OkStatus();
}

// Without rows of its own, an update trains on the model's feedback, and as always on its pins.
absl::Status TakeFeedback(Invocation& run, v1::TrainUpdateRequest& request) {
  if (run.arguments().Has("--replace")) return UsageError("--replace needs --train");
  ASSIGN_OR_RETURN(const v1::Model model, run.FetchModel());
  if (model.feedback_rows() == 0 && model.pins() == 0)
    return UsageError(
        absl::StrCat("--train is required, since ", model.name(), " has no pins and no feedback"));
  Note(absl::StrCat("Training on ", Counted(model.pins(), "pin"), " and ",
                    Counted(model.feedback_rows(), "row"), " of feedback"));
  if (model.feedback_rows() == 0) return absl::OkStatus();
  v1::RowSource& source = *request.add_train();
  source.set_name("feedback");
  source.set_collected(v1::COLLECTED_FEEDBACK);
  return absl::OkStatus();
}

absl::Status Update(Invocation& run) {
  const Arguments& arguments = run.arguments();
  v1::TrainUpdateRequest request;
  request.set_model(run.model());
  if (arguments.Has("--replace")) request.set_merge(v1::TrainUpdateRequest::MERGE_REPLACE);
  if (arguments.Has("--only")) request.set_merge(v1::TrainUpdateRequest::MERGE_ONLY);
  RETURN_IF_ERROR(ReadProposal(arguments, request));
  ReadConflicts(arguments, request);
  ASSIGN_OR_RETURN(*request.mutable_train(), SendRows(run, "--train"));
  if (request.train().empty() && request.renames().empty())
    RETURN_IF_ERROR(TakeFeedback(run, request));
  ASSIGN_OR_RETURN(*request.mutable_dev(), SendRows(run, "--dev"));
  RETURN_IF_ERROR(ReadCandidate(run, request));
  return RunJob(run, kTrainUpdate, std::move(request));
}

}  // namespace

Command UpdateCommand() {
  return {.name = "update",
          .summary = "Train a candidate from what is live, and propose an alpha",
          .examples =
              {"noflip update intents --train more.csv",
               "noflip update intents --train more.csv --unlabelled requests.txt --soup 4",
               "noflip update intents --rename refund=billing --retire fax",
               "noflip update intents --train d7 --max-nfr 0.01 --auto-release --reason nightly"},
          .parameters = {{ModelName(), RowsFlag("--train", "Rows to add, else the feedback"),
                          RowsFlag("--dev", "Dev rows to add, else a fifth of the new texts"),
                          Switch("--replace", "Make the given rows the whole set"),
                          Switch("--only",
                                 "Train on the given rows alone, and keep the others for later")
                              .Excludes("--replace")},
                         ColumnFlags(),
                         ProposalFlags(),
                         ConflictFlags(),
                         CandidateFlags(),
                         RecipeFlags(),
                         {DetachFlag()}},
          .run = Update};
}

}  // namespace noflip::client
